/* Queries the scheduler about the running job, and caches the answer for the node's berths. */
#pragma once

#include "runtime/base/memory.h"

/* key identifies the job. Returns NULL if the command fails; the failure is cached too. */
const char *scheduler_query(const char *cache, const char *key, const struct words *command,
			    double age_seconds);
