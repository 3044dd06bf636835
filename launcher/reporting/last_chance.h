/* When a shell ends: says what is about to be lost, and waits a moment for a key that keeps it. */
#pragma once

#include "launcher/planning/planner.h"
#include "runtime/lost.h"

/* The directory to keep the files in; NULL to let them go, and where nobody is there to ask. */
const char *last_chance_offer(const struct planner *planner, const struct lost_files *lost);
