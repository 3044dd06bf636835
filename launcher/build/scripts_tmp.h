/* %pre and %setup have their own /tmp, so a path can mean another file to them than on the host. */
#pragma once

#include "launcher/recipes/recipe.h"

/*
 * Takes a normalised path on the host. Returns its place below the /tmp of the scripts that run
 * before the copy: "" for that directory itself, and NULL for a path outside it.
 */
const char *scripts_tmp_place(const struct build_step *step, const struct build_action *copy,
			      const char *path);

/*
 * Fails if copying the paths and following their links on the host would give other files than the
 * scripts see there. directory is where the host has the scripts' /tmp.
 */
int scripts_tmp_check_paths(const struct build_step *step, const struct build_action *copy,
			    const char *directory, const struct words *paths, struct error *err);
