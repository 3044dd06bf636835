/* Finding, joining and ending the user's running jobs. */
#pragma once

#include "runtime/job/exec_session.h"
#include "runtime/state/job_state.h"

/* Each word is a job's name, its id or its scheduler's id. A word that matches no job is an
 * error. */
int jobs_find_all(const struct words *words, struct job_states *found, struct error *err);
/* For the ranks of one step, returns the first. Any other multiple match is an error. */
struct job_state *jobs_find_one(const char *word, struct error *err);
/* Runs the session in the job, and exits with its status. If the session could not be started,
 * exits with failure_status instead, unless that is 0. */
_Noreturn void jobs_join(struct job_state *job, const char *word,
			 const struct exec_session *session, int failure_status);
/*
 * Asks each job to end, and waits for it. A negative grace time means each job's own. Fails if a
 * job could not store its changes or files.
 */
int jobs_stop(const struct job_states *jobs, double grace_seconds, struct error *err);
