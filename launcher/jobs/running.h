/* Finding, joining and ending the user's running jobs. */
#pragma once

#include "runtime/job/exec_session.h"
#include "runtime/state/job_state.h"

/* Each word is a name, an id, or the scheduler's id. One that names no job is an error. */
int jobs_find_all(const struct words *words, struct job_states *found, struct error *err);
/* Of the ranks of one step it gives the first. Several other jobs are an error. */
struct job_state *jobs_find_one(const char *word, struct error *err);
/* Ends berth with the guest's status; or, if that could not be started, with failure_status unless
 * it is 0. */
_Noreturn void jobs_join(struct job_state *job, const char *word,
			 const struct exec_session *session, int failure_status);
/* Asks each to end, and waits until it has. A grace time below 0 means each job's own. */
int jobs_stop(const struct job_states *jobs, double grace_seconds, struct error *err);
