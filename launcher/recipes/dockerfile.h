/* Translates a Dockerfile into a recipe. It opens no file and runs nothing. */
#pragma once

#include "launcher/recipes/recipe.h"

#define DOCKERFILE_SIZE_MAX MIB

/*
 * Stages that the target does not need are left out, and their bases are not read. An error starts
 * with the file and the line. Warnings are printed only if inputs->bases is set, so a caller that
 * first looks for mistakes without it prints each of them once.
 */
int dockerfile_read(const struct recipe_inputs *inputs, struct recipe *recipe, struct error *err);
