/* Asks OpenPBS or Torque about the user's jobs. */
#include <stdlib.h>

#include "launcher/schedulers/pbs.h"
#include "launcher/submit/client.h"
#include "launcher/tracking/queue.h"

/* Both say this of a job that they have forgotten, and OpenPBS the second with a history. */
static bool is_only_about_ended_jobs(const struct reply *reply)
{
	return reply_mentions(reply, "Unknown Job Id") || reply_mentions(reply, "Job has finished");
}

static struct queue_row row_of(const char *block)
{
	const char *id = text_before(block + strspn(block, " "), " \n"), *bracket = strchr(id, '[');
	const char *state = qstat_attribute(block, "job_state"),
		   *comment = qstat_attribute(block, "comment");
	const char *exit_status = qstat_attribute(block, "exit_status");
	struct queue_row row = { queue_short_id(id),
				 !bracket	     ? ""
				 : bracket[1] == ']' ? OTHER_TASKS
						     : text_before(bracket + 1, "]"),
				 JOB_RUNNING,
				 .remark = comment ? format("PBS says: %s", comment) : NULL };
	long status = exit_status ? strtol(exit_status, NULL, 10) : -1;

	if (state && text_matches(state, "[QHWT]"))
		row.phase = JOB_QUEUED;
	if (state && equal(state, "H") && !comment)
		row.remark = "it is held; qrls lets it go";
	if (state && text_matches(state, "[CFX]")) {
		row.phase = !status ? JOB_COMPLETED : exit_status ? JOB_FAILED : JOB_LOST;
		row.status = status > 0 ? (unsigned)status : 0;
	}
	return row;
}

static int list(const char *place, const struct words *ids, struct queue_rows *rows,
		struct error *err)
{
	struct words argv = { 0 };
	struct reply reply;

	(void)place;
	words_add(&argv, "qstat", "-f", "-t");
	words_append(&argv, ids);
	if (client_ask(&argv, &reply, err) < 0)
		return -1;
	if (reply.status && !is_only_about_ended_jobs(&reply))
		return client_fail("qstat failed", &reply, err);

	/* qstat folds long lines. */
	const char *text = format("\n%s", text_replace(reply.output, "\n\t", ""));
	const char *label = "\nJob Id:";

	for (const char *job = strstr(text, label), *next; job; job = next) {
		job += strlen(label);
		next = strstr(job, label);
		list_add(rows, row_of(next ? text_span(job, (size_t)(next - job)) : job));
	}
	return 0;
}

static int cancel(const char *place, const char *id, const char *task, struct error *err)
{
	struct words argv = { 0 };
	struct reply reply;

	(void)place;
	words_add(&argv, "qdel", task ? text_replace(id, "[]", format("[%s]", task)) : id);
	if (client_ask(&argv, &reply, err) < 0)
		return -1;
	return reply.status && !is_only_about_ended_jobs(&reply)
		       ? client_fail("qdel failed", &reply, err)
		       : 0;
}

const struct queue pbs_queue = { "pbs", "PBS", list, NULL, cancel };
