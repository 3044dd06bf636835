/* The steps that install a distribution into an empty root, with the host's debootstrap or dnf. */
#pragma once

#include "launcher/recipes/recipe.h"

/* The values of a definition file's header. All but the mirror may be NULL. */
struct distribution {
	const char *mirror, *updates, *version, *packages, *dnf_option;
	const char *platform;
};

/* Returns whether an address holds %{OSVERSION}. */
bool distribution_names_version(const struct distribution *wanted);

struct build_step debootstrap_step(const struct distribution *wanted, const char *origin);
struct build_step dnf_step(const struct distribution *wanted, const char *origin);
