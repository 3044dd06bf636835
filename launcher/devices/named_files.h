/* The files that a job's command line names, for hooks that check them before it starts. */
#pragma once

#include "launcher/planning/planner.h"

/* Those that match pattern, which may be NULL, and --xclbin's, as berth-hooks(7) has them. Lasting.
 */
json_t *named_files_find(const struct planner *planner, const char *pattern);
