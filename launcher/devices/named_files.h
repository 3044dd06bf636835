/* The files that a job names, for hooks that check them before it starts. See berth-hooks(7). */
#pragma once

#include "launcher/planning/planner.h"

/* Those of --xclbin, and the words of the command that match pattern, which may be NULL. */
json_t *named_files_find(const struct planner *planner, const char *pattern);
/* Those that match and exist, among the words of planner->scripts. The job may use only some. */
json_t *named_files_in_scripts(const struct planner *planner, const char *pattern);
/* Tells a job that has no FPGA of an xclbin that its scripts name, or its command too. */
void named_files_suggest_card(const struct planner *planner, bool in_command_too);
