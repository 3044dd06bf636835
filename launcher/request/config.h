/* Loads the site's and the user's config files, with their defaults and overriding variables. */
#pragma once

#include <stdint.h>

#include "images/index/policy.h"
#include "launcher/request/user.h"
#include "runtime/base/error.h"

#define CONFIG_SITE_FILE "/etc/berth/berth.json"
#define DEFAULT_STALL_SECONDS 60

/* A value from a config file, and where it was found. */
struct setting {
	const char *text, *file;
	unsigned line;
};

struct settings LIST_OF(struct setting);

struct config {
	const char *cache, *shared_cache;
	struct words datasets;
	struct words extra_datasets, aliases; /* NAME=VALUE */
	const char *scratch;		      /* NULL: berth chooses */
	struct words library, site_library;
	uint64_t cache_limit;

	struct settings binds, env;
	struct words path_variables;   /* PATTERN=MODE */
	struct words extra_home_paths; /* config_load also appends these to home_paths */
	struct words home_paths, hook_directories, cdi_directories;

	const char *default_registry, *ca_file;
	struct words mirrors, plain_http_hosts;
	double stall_seconds;
	struct image_policy policy;

	const char *history;
	uint64_t history_limit;
	bool keep_history, syslog;

	bool make_cgroups, keep_results;
	double idle_gpu_seconds;
	uint64_t default_memory;
	unsigned default_cpus;
	double default_time, default_grace;
	const char *scheduler, *queue, *account, *pod_image;
	struct words device_names, pod_resources, pod_volumes; /* NAME=VALUE */

	struct words files;	/* the config files that were read */
	struct words own_files; /* the same files, without the site's */
};

/* Returns the image that an alias stands for, or image itself if it is not an alias. */
const char *config_resolve_alias(const struct config *config, const char *image);

/* The site's libraries are appended to config->library. */
int config_load(const struct user *user, struct config *config, struct error *err);
/* Applies BERTH_CACHE and the other overrides. config_load does this itself, so it is only for a
 * caller that goes on after config_load has failed. */
void config_apply_variables(struct config *config);
