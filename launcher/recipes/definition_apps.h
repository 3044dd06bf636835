/* Turns the %app sections of a stage into the files under /scif that Apptainer would make. */
#pragma once

#include "launcher/recipes/recipe.h"
#include "launcher/recipes/sections.h"

#define APP_SECTIONS "appfiles appinstall appenv apprun appstart apptest apphelp applabels"

/* installs gets the lines that follow %post in its script. Its number is 0 if there are none. */
int apps_read(const char *path, const struct sections *sections, struct build_step *step,
	      struct section *installs, struct error *err);
