/* The places on the host that a run cannot do without. Listing them looks at none. */
#pragma once

#include "launcher/planning/planner.h"

/* As far as they are known: ask again once the config is read. */
struct words needed_paths(const struct planner *planner);
