#include "launcher/reporting/ending.h"

#include <signal.h>

#include "launcher/devices/usage.h"
#include "launcher/reporting/fpga_advice.h"
#include "launcher/reporting/unseen_advice.h"
#include "launcher/schedulers/pod.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

/* The clocks of a scheduler's server and of its node differ a little. */
#define CLOCK_SKEW_SECONDS 2

static const char *at_memory_limit(const struct limit *limit, const struct allocation *allocation)
{
	return format("at %s, the limit from %s; %s", human_size((uint64_t)limit->value).text,
		      origin_text(limit->origin),
		      limit->origin.kind == ORIGIN_OPTION || limit->origin.kind == ORIGIN_CONFIG_KEY
			      ? "allow more with --memory"
			      : allocation->more_memory);
}

void ending_prepare_pod_message(const struct allocation *allocation)
{
	if (allocation->memory_bytes.value > 0)
		pod_set_termination_message(
			format("berth was killed with the job; if the reason is OOMKilled, it was "
			       "killed %s",
			       at_memory_limit(&allocation->memory_bytes, allocation)));
}

struct limits ending_final_limits(const struct planned_job *job, struct allocation *allocation,
				  struct outcome *outcome)
{
	struct limits limits = job->plan.limits;
	double now = clock_unix() + CLOCK_SKEW_SECONDS;
	bool by_limit = outcome->ended_by == ENDED_BY_TIME || outcome->ended_by == ENDED_BY_MEMORY;

	if (outcome->was_terminated && !by_limit && allocation->deadline.value <= now &&
	    allocation_ask_deadline(allocation) > 0 && allocation->deadline.value <= now) {
		outcome->ended_by = ENDED_BY_TIME;
		outcome->exit_status = STATUS_TIME_LIMIT;
		outcome->warning_seconds = 0;
	}
	limits.deadline =
		allocation->deadline.value > 0 ? allocation->deadline : (struct limit){ 0 };
	if (allocation->seconds.value > 0 &&
	    (!job->request->options.limits.time.is_given || outcome->warning_seconds >= 0))
		limits.seconds = allocation->seconds;
	if (outcome->cgroup_refused)
		limits.memory_bytes.enforcer = BY_WATCHDOG;
	/* The kernel killed the job before the watchdog did, so the scheduler's wider limit
	 * applied. */
	if (outcome->oom_kills && limits.memory_bytes.enforcer == BY_WATCHDOG &&
	    allocation->memory_bytes.enforcer == BY_SCHEDULER)
		limits.memory_bytes = allocation->memory_bytes;
	return limits;
}

static const char *memory_reason(const struct planned_job *job, const struct outcome *outcome)
{
	const struct limit *limit = &job->plan.limits.memory_bytes;
	bool is_kernels = limit->enforcer == BY_SCHEDULER || limit->enforcer == BY_CGROUP;
	const char *where = outcome->oom_kills && !is_kernels
				    ? "by the kernel, as the node ran out; tell an administrator"
				    : at_memory_limit(limit, &job->context->allocation);

	if (outcome->oom_kills && limit->value == 0)
		return format(
			"the kernel killed %u of the job's processes, as memory ran out%s; %s",
			outcome->oom_kills,
			outcome->signal == SIGKILL ? "" : ", and its script went on",
			job->context->allocation.more_memory);
	if (!outcome->oom_kills || outcome->signal == SIGKILL)
		return format("the job reached its memory limit and was killed %s", where);
	return format("the job reached its memory limit, and its script went on after %s killed %s",
		      outcome->oom_kills == 1
			      ? "one of its processes was"
			      : format("%u of its processes were", outcome->oom_kills),
		      where);
}

static const char *time_reason(const struct planned_job *job, const struct outcome *outcome)
{
	const struct limits *limits = &job->plan.limits;
	const char *length = limits->seconds.value > 0
				     ? format(" of %s", human_duration(limits->seconds.value).text)
				     : "";

	if (outcome->warning_seconds < 0)
		return format("the job reached its time limit%s, from %s, and was sent TERM; allow "
			      "more with --time",
			      length, origin_text(limits->seconds.origin));
	return format("the job reached its time limit%s, from %s, and was sent TERM%s; %s", length,
		      origin_text(limits->deadline.origin),
		      outcome->warning_seconds >= 1
			      ? format(" %s before it",
				       human_duration((int)(outcome->warning_seconds + 0.5)).text)
			      : "",
		      job->context->allocation.more_time);
}

static const char *name_leftovers(const struct leftovers *leftovers)
{
	struct words names = { 0 };

	array_each (process, leftovers->named)
		if (process->pid)
			list_add(&names, format("%s (%d)", process->name.text, process->pid));
	return format("%s%s", text_join(&names, ", "),
		      leftovers->count > names.count
			      ? format(" and %zu more", leftovers->count - names.count)
			      : "");
}

/* Returns NULL if there are none, or if the user's own signal ended them. */
static const char *leftover_reason(const struct leftovers *leftovers, double grace_seconds)
{
	const char *names = name_leftovers(leftovers);
	const char *grace = text_copy(human_duration(grace_seconds).text);

	if (!leftovers->count)
		return NULL;
	if (leftovers->were_working)
		return format(
			"ended %s, still at work after the command had exited, so output may "
			"be cut short; have the script wait for its background work, or allow "
			"more than %s with --grace",
			names, grace);
	if (leftovers->were_killed && leftovers->were_hurried)
		return format("killed %s, as the command that stopped the job allowed no more time",
			      names);
	if (leftovers->were_killed)
		return format(
			"killed %s, which did not end within the grace time of %s; allow more "
			"with --grace",
			names, grace);
	if (!leftovers->were_awaited)
		return NULL;
	return format("ended %s, which the command had left %s; have the script wait for its "
		      "background processes, or end them",
		      names, leftovers->were_active ? "running" : "behind idle");
}

static const char *scratch_reason(const struct plan *plan, const struct outcome *outcome)
{
	if (outcome->scratch_room == SCRATCH_HAD_ROOM ||
	    (outcome->scratch_room == SCRATCH_RAN_LOW && !outcome->exit_status))
		return NULL;
	return format("the job's scratch in %s, which holds its /tmp, home and root, %s; make room "
		      "there, or set BERTH_SCRATCH to a directory on a larger local disk",
		      path_parent(plan->scratch),
		      outcome->scratch_room == SCRATCH_IS_FULL
			      ? "is full, so files there may be cut short"
			      : "nearly ran out of room");
}

bool ending_was_forced(const struct outcome *outcome)
{
	return outcome->input_errors.count || outcome->ended_by == ENDED_BY_MEMORY ||
	       outcome->ended_by == ENDED_BY_TIME || outcome->leftovers.count ||
	       outcome->nearby_oom_kills || outcome->scratch_room == SCRATCH_IS_FULL;
}

/* Returns NULL unless the file server of one of the job's binds is down. */
static const char *server_reason(const struct plan *plan)
{
	struct words sources = { 0 };

	list_each (mount, &plan->mounts)
		if (mount->kind == MOUNT_BIND)
			list_add(&sources, mount->source);

	const char *outage = servers_first_outage(&sources);

	return outage ? format("%s, so the job may have hung there", outage) : NULL;
}

/* Returns why the job ended as it did, where its own output will not say. */
static struct words reasons_for(const struct planned_job *job, const struct outcome *outcome,
				const struct error *failure)
{
	struct words reasons = { 0 };

	if (failure)
		list_add(&reasons, failure->text);
	words_append(&reasons, &outcome->input_errors);
	if (outcome->ended_by == ENDED_BY_MEMORY || outcome->oom_kills)
		list_add(&reasons, memory_reason(job, outcome));
	if (outcome->ended_by == ENDED_BY_TIME)
		list_add(&reasons, time_reason(job, outcome));
	if (outcome->leftovers.outlived_kill)
		list_add(&reasons,
			 "a process of the job has not ended even by KILL, as it hangs in a "
			 "driver or on a file server; tell the site's administrators");
	if (outcome->ended_by == ENDED_BY_TIME || outcome->leftovers.outlived_kill)
		words_add(&reasons, server_reason(&job->plan));
	if (outcome->nearby_oom_kills)
		list_add(
			&reasons,
			format("the kernel killed %u %s for memory in a cgroup that the job shares "
			       "with other processes, and does not say whose; if the job has lost "
			       "one, %s",
			       outcome->nearby_oom_kills,
			       outcome->nearby_oom_kills == 1 ? "process" : "processes",
			       job->context->allocation.more_memory));
	if (outcome->berth_was_killed)
		list_add(&reasons, "berth was killed, so the job's processes were killed too");
	words_add(&reasons,
		  leftover_reason(&outcome->leftovers, job->plan.limits.grace_seconds.value),
		  scratch_reason(&job->plan, outcome));
	return reasons;
}

/* In conda's and NVIDIA's images, for example, the entrypoint puts the programs on PATH. */
static void suggest_entrypoint(const struct planned_job *job)
{
	const struct words *entrypoint = &job->image.record.entrypoint;

	if (entrypoint->count && !job->plan.entrypoint.words.count &&
	    !equal(entrypoint->items[0], RUNSCRIPT))
		say("the image's entrypoint, %s, was not run; if that sets up its environment, add "
		    "--use-entrypoint",
		    text_shell_line(entrypoint));
}

/* Of the ranks that share a GPU, only the first prints the warning. */
static void warn_of_idle_gpus(const struct planned_job *job, double wall_seconds)
{
	struct words idle = { 0 };

	if (wall_seconds < job->context->config.idle_gpu_seconds)
		return;
	list_each (device, &job->devices.chosen)
		if (device_is_in(device, "gpu") && usage_was_idle(device->usage, wall_seconds) &&
		    !holders_count(device, SAME_STEP))
			list_add(&idle, format("the %s %s", device->model, device->id));
	if (idle.count)
		say("the job held %s for %s, and never used %s; check that its program is built "
		    "for GPUs and told to use them, or ask for fewer",
		    text_join(&idle, " and "), human_duration((int)wall_seconds).text,
		    idle.count == 1 ? "it" : "them");
}

struct words ending_explain(const struct planned_job *job, const struct outcome *outcome,
			    const struct error *failure)
{
	const struct plan *plan = &job->plan;
	struct words reasons = reasons_for(job, outcome, failure);
	int signal = outcome->signal;

	list_each (reason, &reasons)
		say_error("%s", *reason);
	if (outcome->ended_by == ENDED_BY_SIGNAL && signal != SIGINT && signal != SIGPIPE &&
	    !outcome->berth_was_killed) {
		list_add(&reasons, format("the command was killed by signal %d (%s)", signal,
					  strsignal(signal)));
		say("%s", reasons.items[reasons.count - 1]);
	}
	if (!job->request->options.dry_run)
		pod_set_termination_message(text_join(&reasons, ". "));
	warn_of_idle_gpus(job, outcome->wall_seconds);

	/* A shell ends with the status of whatever was typed last. */
	bool failed_by_itself =
		outcome->exit_status && !job->request->is_shell &&
		!outcome->leftovers.were_working && !outcome->input_errors.count &&
		(outcome->ended_by == ENDED_BY_EXIT || outcome->exit_status == STATUS_NOT_FOUND);

	if (outcome->overlay_refused)
		(failed_by_itself ? say : say_detail)(
			"the root was read-only, as overlayfs is refused on this node or in %s",
			plan->scratch);
	if (failed_by_itself && job->context->allocation.scheduler && job->devices.offer)
		say("%s", job->devices.offer);
	if (failed_by_itself && !job->request->policy.devices.only_if_asked)
		fpga_advice_print(job, true);
	if (failed_by_itself && job->datasets.advice)
		say("%s", job->datasets.advice);
	if (failed_by_itself && outcome->exit_status == STATUS_NOT_FOUND)
		suggest_entrypoint(job);
	if (failed_by_itself && !failure && outcome->exit_status == STATUS_CANNOT_RUN)
		say("status 126 means that a file could not be executed; if the job computes a "
		    "script's name, berth cannot restore its execute bit or its line ends, so run "
		    "chmod u+x and dos2unix on it");
	if (failed_by_itself && outcome->covered)
		say("a mount covered files that the image has in %s; if the job needs them, choose "
		    "another destination or working directory",
		    outcome->covered);
	if (failed_by_itself)
		unseen_advice_print(job);
	return reasons;
}
