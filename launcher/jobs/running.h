/* Finding, joining and ending the user's running jobs. */
#pragma once

#include "runtime/guest.h"

/* By name, id, or the scheduler's id. Several are found only if they are ranks of one step, or all
 * is set. */
int jobs_find(const char *word, bool all, struct postings *found, struct error *err);
/* Ends berth with the guest's status; or, if that could not be started, with failure_status unless
 * it is 0. */
_Noreturn void jobs_join(struct posting *job, const char *word, const struct guest *guest,
			 int failure_status);
/* Asks each to end, and waits until it has. A grace time below 0 means each job's own. */
int jobs_stop(const struct postings *jobs, double grace_seconds, struct error *err);
