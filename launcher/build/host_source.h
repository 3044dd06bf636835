/* Finds the host's files that a line of %files names. */
#pragma once

#include "launcher/recipes/recipe.h"

/*
 * Returns whether an earlier %pre or %setup may make the source, in the /tmp that those scripts
 * have in place of the host's. Such a source cannot be looked for before they have run.
 */
bool host_source_is_late(const struct build_step *step, const struct build_action *copy);

/*
 * Gives the copy with its source as a pattern on the host, which matches something. scripts_tmp is
 * the scripts' /tmp, which only a late source needs.
 */
int host_source_find(const struct build_step *step, const struct build_action *copy,
		     const char *scripts_tmp, struct build_action *found, struct error *err);

/* Once the scripts have run, refuses a source that links between their /tmp and the host's. */
int host_source_check_links(const struct build_step *step, const struct build_action *copy,
			    const char *scripts_tmp, struct error *err);
