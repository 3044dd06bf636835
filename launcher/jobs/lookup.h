/* Which of the user's running jobs a word means. */
#pragma once

#include "runtime/posting.h"

/* By name, id, or the scheduler's id. Several are found only if they are ranks of one step, or all
 * is set. */
int jobs_find(const char *word, bool all, struct postings *found, struct error *err);
/* Asks each to end, and waits until it has. A grace time below 0 means each job's own. */
int jobs_stop(const struct postings *jobs, double grace_seconds, struct error *err);
