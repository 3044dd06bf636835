/* Translates an Apptainer definition file into a recipe. */
#pragma once

#include "launcher/build/recipe.h"

/* path is only for messages. arguments are NAME=VALUE. */
int definition_parse(const char *path, const char *text, const struct words *arguments,
		     struct recipe *recipe, struct error *err);
