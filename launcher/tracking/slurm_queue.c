/* Asks Slurm about the user's jobs. */
#include <unistd.h>

#include "launcher/submit/client.h"
#include "launcher/submit/submission.h"
#include "launcher/tracking/queue.h"

static enum job_phase phase_of(const char *state)
{
	static const struct {
		const char *states;
		enum job_phase phase;
	} rows[] = {
		{ "PENDING REQUEUE* RESV_DEL_HOLD SPECIAL_EXIT", JOB_QUEUED },
		{ "COMPLETED", JOB_COMPLETED },
		{ "FAILED", JOB_FAILED },
		{ "TIMEOUT DEADLINE", JOB_TIME_LIMIT },
		{ "OUT_OF_MEMORY", JOB_MEMORY_LIMIT },
		{ "CANCELLED", JOB_CANCELLED },
		{ "PREEMPTED", JOB_STOPPED },
		{ "NODE_FAIL BOOT_FAIL", JOB_LOST },
	};

	array_each (row, rows)
		if (text_matches(state, row->states))
			return row->phase;
	return JOB_RUNNING;
}

static const char *why_it_waits(const char *reason, const char *start)
{
	static const struct {
		const char *reasons, *meaning;
	} rows[] = {
		{ "None", "Slurm has not looked at it yet" },
		{ "Priority", "other jobs are ahead of it" },
		{ "Resources", "it is next, once what it asked for is free" },
		{ "JobHeldUser", "you hold it; scontrol release lets it go" },
		{ "JobHeldAdmin", "an administrator holds it" },
		{ "BeginTime", "its start time has not come; a requeued job waits two minutes" },
		{ "DependencyNever*", "a job that it depends on has failed, so cancel it" },
		{ "Dependency", "a job that it depends on has not ended" },
		{ "JobArrayTaskLimit", "the array runs only some of its tasks at once" },
		{ "Partition*Limit *PerJob*",
		  "it asks for more than one job may, so ask for less" },
		{ "QOS* Assoc*", "you or your account have reached a limit of the site's" },
		{ "ReqNodeNotAvail* Nodes* PartitionDown", "its nodes are down or reserved" },
	};
	const char *when =
		text_matches(start, "[0-9]*") ? format("; it may start at %s", start) : "";

	array_each (row, rows)
		if (text_matches(reason, row->reasons))
			return format("%s (%s)%s", row->meaning, reason, when);
	return format("Slurm says %s%s", reason, when);
}

static const char *cluster_option(const char *place)
{
	return *place ? format("--clusters=%s", place) : NULL;
}

static int list(const char *place, const struct words *ids, struct queue_rows *rows,
		struct error *err)
{
	struct words argv = { 0 }, lines;

	(void)ids;
	slurm_unset_filters();
	words_add(&argv, "squeue", cluster_option(place), "--noheader", "--all", "--states=all",
		  format("--user=%u", getuid()), "--format=%F|%K|%T|%S|%r");
	if (client_list(&argv, &lines, err) < 0)
		return -1;
	list_each (line, &lines) {
		const struct words fields = text_split(*line, '|');

		if (fields.count < 5)
			continue;

		const char *task = fields.items[1], *state = fields.items[2];
		enum job_phase phase = phase_of(state);

		list_add(rows, { fields.items[0],
				 equal(task, "N/A")		  ? ""
				 : text_matches(task, "*[!0-9]*") ? OTHER_TASKS
								  : task,
				 phase,
				 .remark = phase == JOB_QUEUED
						   ? why_it_waits(fields.items[4], fields.items[3])
						   : format("Slurm calls it %s", state) });
	}
	return 0;
}

static int cancel(const char *place, const char *id, const char *task, struct error *err)
{
	struct words argv = { 0 }, lines;

	words_add(&argv, "scancel", cluster_option(place), task ? format("%s_%s", id, task) : id);
	return client_list(&argv, &lines, err);
}

const struct queue slurm_queue = { "slurm", "Slurm", list, NULL, cancel };
