/* The site's and the user's settings, with the variables and defaults that stand beside them. */
#pragma once

#include <stdint.h>

#include "launcher/user.h"
#include "runtime/base/error.h"

/* Text, and the file that it came from. */
struct setting {
	const char *text, *origin;
};

struct settings LIST_OF(struct setting);

struct config {
	const char *cache, *datasets;
	const char *scratch; /* NULL: berth chooses */
	struct words library, site_library;
	uint64_t cache_limit;

	struct settings binds, env;
	struct words home_paths, hook_directories, cdi_directories;

	const char *default_registry, *ca_file;
	struct words mirrors, plain_http_hosts;
	double stall_seconds;
};

/* Afterwards library has the site's at its end. */
int config_load(const struct user *user, struct config *config, struct error *err);
