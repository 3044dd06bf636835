/* Carries a recipe out: each step is a job, as root, on its stage's workspace. */
#pragma once

#include "launcher/build/recipe.h"
#include "launcher/planning/planner.h"

/* base has the request, the user, the config and the allocation. output is replaced only by a whole
 * image that has passed its test. */
int builder_run(const struct planner *base, const struct recipe *recipe, const char *output,
		struct error *err);
