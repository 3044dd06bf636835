/* Finds the files that a job names, for hooks that check them first. See berth-hooks(7). */
#pragma once

#include "launcher/project/job_scripts.h"
#include "runtime/base/json.h"

/* Lists the files of --xclbin, and the command's words that match pattern, which may be NULL. */
json_t *named_files_find(const struct words *xclbins, const struct words *command,
			 const struct plan *plan, const char *pattern);
/* Lists the existing files that the scripts name and that match pattern. The job may not use
 * all. */
json_t *named_files_in_scripts(const struct job_scripts *scripts, const struct plan *plan,
			       const char *pattern);
