/* A request to berth-image. It is passed as NAME=VALUE arguments, which can hold any bytes. */
#pragma once

#include <stdbool.h>

#include "images/index/policy.h"
#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#define IMAGE_HELPER "libexec/berth/berth-image"

/*
 * What the verbs of a build step need. A stage is passed as a JSON object: the member "build" of a
 * record, with the base's "record", and at the end the image's "config" or "labels".
 */
struct step_request {
	const char *lower; /* the part that the step is applied to */
	const char *workspace;
	const char *stage; /* a file that holds the stage */

	const char *context, *ignore_file;
	const char *from_part; /* the sources are in this part, and not in the context */
	struct words sources;
	struct words files; /* further sources, by their paths on the host */
	const char *destination, *owner, *mode, *checksum;
	struct words exclusions;
	bool is_add, keeps_parents;

	bool keeps_scripts; /* the base is for a definition file */
	bool no_cache;
	bool has_grown; /* the build has added to the cache */
};

bool step_source_is_url(const char *source);

struct image_request {
	struct words images; /* as typed; for a dataset, ROOT/NAME[@VERSION] and any source */
	const char *platform;
	const char *output;

	const char *cache;
	struct words library;
	struct words site_library; /* those of them that the site offers to all users */
	double cache_limit;	   /* bytes; 0: the default */
	const char *shared_cache;  /* where an administrator's copies for all users are */

	/* For the copies of images/index/copies.h. berth-mount gets a request too. */
	const char *identity;	 /* of the image's file, if its hot files are to be kept */
	struct words hot_layers; /* the layers of hot files that the job has mounted */
	double offset, size;	 /* where the squashfs starts; how large the file is */
	double cpus, first_cpu;	 /* as in the job's limits, if berth holds the job to CPUs */
	bool for_all;
	bool shows_owners; /* the job is root, and gets the attributes of runtime/base/owner.h */
	bool checks_copy;  /* a whole copy of a file is read again, and mended */

	const char *default_registry;
	struct words mirrors;	       /* REGISTRY=URL */
	struct words plain_http_hosts; /* "*" for any */
	const char *ca_file;
	/* berth-image sets this for a push. Only that registry gets the login in the variables. */
	const char *login_registry;
	double stall_seconds;

	struct image_policy policy;
	struct words keys; /* the paths of --key */
	/* For berth login and logout. */
	const char *user, *auth_file;
	bool reads_password; /* from standard input */

	bool refresh, offline; /* --pull always, --pull never */
	bool unpack;
	bool needs_digest;
	bool only_pins; /* the pull is for berth submit, so a stored SIF is not read in full */
	const char *version, *description, *license, *group; /* of a dataset */
	bool pack, add, delete_data, restore;
	/* For an export: what the image's scripts export, once a shell has run them. */
	struct words variables;
	struct step_request step;
	struct words in_use; /* DIGEST=USER, for the library's images that must stay */
	bool force, dry_run, all, json, quiet, verbose;
};

struct words image_request_arguments(const struct image_request *request);
/* Returns the command line that starts berth-image with this request. */
struct words image_request_encode(const char *verb, const struct image_request *request);
int image_request_decode(char *const *arguments, struct image_request *request, struct error *err);
