/* Keeps the history within the config's history_limit. */
#pragma once

#include "launcher/history/past_job.h"

/* Removes the oldest jobs, and side files that no job needs. Returns the jobs that are left. */
struct past_jobs history_prune(const char *history, uint64_t limit,
			       const struct history_listing *listing);
