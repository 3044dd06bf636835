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

	bool make_cgroups;
	const char *scheduler, *queue, *account, *pod_image;
	struct words device_names, pod_resources, pod_volumes; /* NAME=VALUE */

	struct words own_files; /* the user's, of those that were read */
};

/* The last value for name in a list of NAME=VALUE; NULL if there is none. */
const char *config_value(const struct words *pairs, const char *name);

/* Afterwards library has the site's at its end. */
int config_load(const struct user *user, struct config *config, struct error *err);
