/* Runs the stages of a recipe. Each has a process, so that independent ones run side by side. */
#pragma once

#include "launcher/build/bases.h"

/* Returns the last stage, or NULL. It has the member "has_grown" if the cache has been added to. */
json_t *stages_run(const struct build *build, const struct recipe *recipe, struct bases *bases,
		   struct error *err);
