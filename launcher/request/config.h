/* The site's and the user's settings, with the variables and defaults that stand beside them. */
#pragma once

#include <stdint.h>

#include "launcher/request/user.h"
#include "runtime/base/error.h"

#define CONFIG_SITE_FILE "/etc/berth/berth.json"
#define DEFAULT_STALL_SECONDS 60

/* Text, and the file that it came from. */
struct setting {
	const char *text, *file;
	unsigned line;
};

struct settings LIST_OF(struct setting);

struct config {
	const char *cache;
	struct words datasets;
	struct words extra_datasets, aliases; /* NAME=VALUE */
	const char *scratch;		      /* NULL: berth chooses */
	struct words library, site_library;
	uint64_t cache_limit;

	struct settings binds, env;
	struct words path_variables;   /* PATTERN=MODE */
	struct words extra_home_paths; /* home_paths has them too, once loaded */
	struct words home_paths, hook_directories, cdi_directories;

	const char *default_registry, *ca_file;
	struct words mirrors, plain_http_hosts;
	double stall_seconds;

	bool make_cgroups, keep_results;
	double idle_gpu_seconds;
	uint64_t default_memory;
	unsigned default_cpus;
	double default_time, default_grace;
	const char *scheduler, *queue, *account, *pod_image;
	struct words device_names, pod_resources, pod_volumes; /* NAME=VALUE */

	struct words files;	/* those that were read */
	struct words own_files; /* the user's, of those */
};

/* Returns the image itself if it is no alias. */
const char *config_resolve_alias(const struct config *config, const char *image);

/* Afterwards library has the site's at its end. */
int config_load(const struct user *user, struct config *config, struct error *err);
/* Its last step, for one who goes on after it has failed. */
void config_apply_variables(struct config *config);
