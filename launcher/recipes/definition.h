/* Translates an Apptainer definition file into a recipe. */
#pragma once

#include "launcher/recipes/recipe.h"

int definition_read(const struct recipe_inputs *inputs, struct recipe *recipe, struct error *err);
