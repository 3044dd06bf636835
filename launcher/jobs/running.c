#include "launcher/jobs/running.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/spawn.h"
#include "runtime/base/spelling.h"
#include "runtime/base/text.h"

/* The time beyond the grace time that a job gets to end its exec sessions and keep its files. */
#define CLEAN_UP_SECONDS 60

enum { SPARE_DESCRIPTORS = 8 };

static int no_such_job(const struct job_states *jobs, const char *word, struct error *err)
{
	struct words names = { 0 };

	list_each (job, jobs)
		words_add(&names, job_state_get(job, "name"), job_state_get(job, "id"));

	const char *nearest = text_nearest(word, &names);

	error_set(err,
		  "you have no job %s on this node: it has ended, runs on another, or is another "
		  "user's",
		  word);
	if (strpbrk(word, "/:") || file_exists(AT_FDCWD, word))
		return fail_advice(err, "for an image, berth's form is berth run IMAGE COMMAND");
	return nearest ? fail_advice(err, "did you mean %s?", nearest)
		       : fail_advice(err, "see berth ps");
}

static int select_jobs(const struct job_states *jobs, const char *word, struct job_states *found,
		       struct error *err)
{
	static const char *const keys[] = { "id", "name", "scheduler_job" };
	size_t before = found->count;

	for (size_t key = 0; key < COUNT(keys) && found->count == before; key++)
		list_each (job, jobs)
			if (job_state_has(job, keys[key], word))
				list_add(found, *job);
	return found->count > before ? 0 : no_such_job(jobs, word, err);
}

int jobs_find_all(const struct words *words, struct job_states *found, struct error *err)
{
	struct job_states jobs;

	*found = (struct job_states){ 0 };
	if (job_states_find(&jobs, err) < 0)
		return -1;
	list_each (word, words)
		if (select_jobs(&jobs, *word, found, err) < 0)
			return -1;
	return 0;
}

struct job_state *jobs_find_one(const char *word, struct error *err)
{
	struct job_states all, running = { 0 }, found = { 0 };

	if (job_states_find(&all, err) < 0)
		return NULL;
	list_each (job, &all)
		if (!job_state_is_finishing(job))
			list_add(&running, *job);
	if (select_jobs(&running, word, &found, err) < 0)
		return NULL;
	list_each (job, &found)
		if (job != found.items &&
		    !job_state_has(job, "step", job_state_get(found.items, "step"))) {
			error_set(err,
				  "the scheduler's job %s has %zu containers on this node; take "
				  "an id from berth ps",
				  word, found.count);
			return NULL;
		}
	return found.items;
}

/* The end of a PID namespace kills an exec session just before the job's berth records the end. */
static bool ended_with_job(struct job_state *job, int status)
{
	double deadline = clock_now() + (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);

	while (!job_state_has_ended(job) && clock_now() < deadline)
		clock_sleep(0.005);
	return job_state_has_ended(job);
}

void jobs_join(struct job_state *job, const char *word, const struct exec_session *session,
	       int failure_status)
{
	struct error err;
	int status;

	if (exec_session_run(job, session, &status, &err) < 0) {
		say_error("job %s: %s", word, err.text);
		status = failure_status ? W_EXITCODE(failure_status, 0) : status;
	} else if (status && ended_with_job(job, status)) {
		say("job %s has ended, and with it all that ran in it", word);
	}
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
		die_of_signal(SIGINT);
	/* No exit handlers may run, as any process that they started would be inside the job. */
	_exit(WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status));
}

/* Storing large changes takes minutes. That berth gives up by itself on a dead file server. */
static bool is_storing(struct job_state *job)
{
	bool was_open = job->fd >= 0;

	if (was_open || job_state_open(job) == 0)
		job_state_refresh(job);
	if (!was_open)
		job_state_close(job);
	return job_state_get(job, JOB_STORES_IN);
}

/* A job's last facts can be read after its end only by a descriptor that was opened before. */
static void hold_states(const struct job_states *jobs)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
		limit.rlim_cur = limit.rlim_max;
	list_each (job, jobs) {
		if (job_state_open(job) < 0)
			continue;
		close_fd(&job->process);
		if ((rlim_t)job->fd + SPARE_DESCRIPTORS >= limit.rlim_cur)
			job_state_close(job);
	}
}

static int check_all_stored(const struct job_states *jobs, struct error *err)
{
	int result = 0;

	list_each (job, jobs) {
		if (job->fd >= 0)
			job_state_refresh(job);
		job_state_close(job);

		const struct words errors = job_state_get_all(job, JOB_NOT_STORED);
		const char *name = job_state_get(job, "name");

		list_each (error, &errors) {
			/* The caller prints the last one. */
			if (result < 0)
				say_error("%s", err->text);
			result =
				fail(err, "job %s has ended, but not all of its work is stored: %s",
				     name ? name : job_state_get(job, "id"), *error);
		}
	}
	return result;
}

int jobs_stop(const struct job_states *jobs, double grace_seconds, struct error *err)
{
	double deadline = 0;

	hold_states(jobs);
	list_each (job, jobs) {
		double grace =
			grace_seconds >= 0 ? grace_seconds : job_state_get_number(job, "grace");

		deadline = MAX(deadline, clock_now() + grace + CLEAN_UP_SECONDS);
		if (job_state_request_stop(job, grace) < 0 && errno != ESRCH)
			return fail_errno(err, "signal job %s", job_state_get(job, "id"));
	}
	list_each (job, jobs)
		for (; job_state_process_lives(job); clock_sleep(0.005)) {
			job_state_resume(job);
			if (clock_now() > deadline && !is_storing(job))
				return fail(err,
					    "job %s has not ended, not even by KILL; one of its "
					    "processes may hang in a driver or on NFS, so see ps "
					    "below process %d",
					    job_state_get(job, "id"), job->pid);
		}
	return check_all_stored(jobs, err);
}
