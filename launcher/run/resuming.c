#include "launcher/run/resuming.h"

#include <sys/param.h>

#include "launcher/schedulers/requeue.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static bool is_under(const struct allocation *allocation, const char *scheduler)
{
	return allocation->scheduler && equal(allocation->scheduler, scheduler);
}

/* Kubernetes does not count the pods that Kueue has preempted, so each pod adds a byte here. */
static const char *pod_counter(const struct submitted_job *submitted,
			       const struct allocation *allocation)
{
	const char *log = allocation_task_path(allocation, submitted->log);

	return format("%s/.%s.attempts", path_parent(log), path_name(log));
}

static int count_pod(const char *counter, unsigned *attempt, struct error *err)
{
	auto_close int fd = open(counter, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	struct stat status;

	if (fd < 0 || write_all(fd, "\n", 1) < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "count the job's attempts in %s", counter);
	*attempt = (unsigned)status.st_size;
	return 0;
}

static int redirect_output(const char *log, struct error *err)
{
	auto_close int fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);

	return fd < 0 || dup2(fd, STDOUT_FILENO) < 0 || dup2(fd, STDERR_FILENO) < 0
		       ? fail_errno(err, "open the job's log, %s", log)
		       : 0;
}

int resuming_begin(struct submitted_job *submitted, const struct allocation *allocation,
		   struct error *err)
{
	if (is_under(allocation, "slurm"))
		submitted->attempt = slurm_restart_count() + 1;
	if (!submitted->log)
		return 0;
	if (redirect_output(allocation_task_path(allocation, submitted->log), err) < 0)
		return -1;
	return is_under(allocation, "kubernetes")
		       ? count_pod(pod_counter(submitted, allocation), &submitted->attempt, err)
		       : 0;
}

/* The Job's policy starts a new pod after the status of a time limit, and after no other. */
static const char *finish_in_pod(const struct planned_job *job, struct outcome *outcome)
{
	const struct submitted_job *submitted = &job->request->submitted;
	const struct allocation *allocation = &job->context->allocation;
	unsigned attempt = submitted->attempt;
	bool timed_out = outcome->ended_by == ENDED_BY_TIME;

	if (timed_out && attempt <= submitted->resumes) {
		say("Kubernetes starts the job again, for attempt %u of %u", attempt + 1,
		    submitted->resumes + 1);
		return allocation->job_id ? allocation->job_id : "";
	}
	if (outcome->exit_status == STATUS_TIME_LIMIT && !timed_out) {
		say_error("the command's own status %d would resume the job, so it becomes %d",
			  STATUS_TIME_LIMIT, STATUS_FAILED);
		outcome->exit_status = STATUS_FAILED;
	}
	if (submitted->log && !timed_out && !outcome->was_terminated)
		unlink(pod_counter(submitted, allocation));
	return NULL;
}

/* Requeueing kills the other ranks, which have until the end of the grace time to save. */
static void await_other_ranks(const struct planned_job *job, const struct outcome *outcome)
{
	const struct limits *limits = &job->plan.limits;
	double seconds = limits->grace_seconds.value;

	if (!outcome->was_terminated && outcome->warning_seconds >= 0)
		seconds = MIN(seconds, limits->deadline.value - clock_unix());
	clock_sleep(seconds);
}

const char *resuming_finish(const struct planned_job *job, struct outcome *outcome)
{
	const struct submitted_job *submitted = &job->request->submitted;
	const struct allocation *allocation = &job->context->allocation;
	unsigned attempt = submitted->attempt;
	bool is_slurm = is_under(allocation, "slurm");
	struct error err;

	if (!submitted->resumes || (allocation->rank && !equal(allocation->rank, "0")))
		return NULL;
	if (is_under(allocation, "kubernetes"))
		return finish_in_pod(job, outcome);
	if (is_slurm && allocation->has_peers && outcome->ended_by == ENDED_BY_TIME &&
	    attempt <= submitted->resumes)
		await_other_ranks(job, outcome);
	if (is_slurm ? !slurm_should_requeue(allocation, outcome)
		     : !submitted->batch_script || !pbs_should_requeue(allocation, outcome))
		return NULL;
	if (attempt > submitted->resumes) {
		say_error("the job is not resumed, as this was the last of its %u attempts; go on "
			  "with berth job rerun",
			  attempt);
		return NULL;
	}
	setenv(NEXT_ATTEMPT_VARIABLE, format("%u", attempt + 1), true);

	const char *id = is_slurm ? slurm_requeue(allocation, &err)
				  : pbs_requeue(allocation, submitted->batch_script, &err);

	if (id)
		say("the job is queued again, for attempt %u of %u", attempt + 1,
		    submitted->resumes + 1);
	else
		say_error("the job could not be queued again: %s; go on with berth job rerun",
			  err.text);
	return id;
}
