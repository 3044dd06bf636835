/* After a failure: host paths that the job named but could not see. */
#pragma once

#include "launcher/planning/planner.h"

/* Looks at the command's arguments and at links in the working directory, and gives each --bind. */
void unseen_suggest_binds(const struct planner *planner);
