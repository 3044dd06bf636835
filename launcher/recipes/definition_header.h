/* Reads the header of a definition file's stage, which says what the stage starts from. */
#pragma once

#include "launcher/recipes/recipe.h"
#include "launcher/recipes/sections.h"

/* Sets the stage's name, origin and base, or gives it a step that installs a distribution. */
int header_read(const char *path, const struct section *section, const struct recipe *earlier,
		const char *platform, struct build_stage *stage, struct error *err);
