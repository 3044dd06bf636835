/* Questions to a scheduler about the running job. A node's berths share each answer for a while. */
#pragma once

#include "runtime/base/memory.h"

/* key names the job. NULL if the command fails, which is remembered too. */
const char *scheduler_query(const char *cache, const char *key, const struct words *command,
			    double age_seconds);
