/* Reads the lines of %files and %appfiles. */
#pragma once

#include "launcher/recipes/recipe.h"
#include "launcher/recipes/sections.h"

/* Adds a copy to the step for each line. Each takes its stage and its top from model. */
int files_section_read(const char *path, const struct section *section, struct build_action model,
		       struct build_step *step, struct error *err);
