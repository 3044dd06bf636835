/*
 * Translates a list of packages into a recipe, after which "python" in the image has them. The base
 * is inputs->from, and the context is the directory of inputs->path.
 *
 * These functions read the list themselves, as it may be in UTF-16 and may name other lists, so
 * they ignore inputs->text.
 */
#pragma once

#include "launcher/recipes/recipe.h"

/* Reads pip's requirements.txt. */
int requirements_read(const struct recipe_inputs *inputs, struct recipe *recipe, struct error *err);
/*
 * Reads conda's environment.yml. It looks for micromamba on PATH, in case the image has no conda.
 */
int conda_environment_read(const struct recipe_inputs *inputs, struct recipe *recipe,
			   struct error *err);
