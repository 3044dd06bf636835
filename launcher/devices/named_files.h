/* The files that a job's command line names, for hooks that check them before it starts. */
#pragma once

#include "launcher/planning/planner.h"

/* Those that match the hooks' patterns, and --xclbin's, as berth-hooks(7) has them. Lasting. */
json_t *named_files_find(const struct planner *planner, const struct hooks *hooks);
