/* What berth has learned of an image, so that a start need not read the image for it. */
#pragma once

#include "runtime/base/json.h"

/* Stored in the library, and so read by every later release. See berth-images(7). */
enum { RECORD_VERSION = 1 };

/* For an image that sets none. */
#define STANDARD_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The entrypoint of an Apptainer image, unless that only starts an OCI config's command. */
#define RUNSCRIPT "/.singularity.d/runscript"

struct image_record {
	const char *key;       /* of the name that it is filed under */
	const char *reference; /* that name, for people */
	const char *digest;    /* NULL for a directory, and for a SIF that was only mounted */
	const char *platform;  /* NULL if the image does not say */
	struct words env, entrypoint, cmd;
	bool env_needs_shell;	  /* then env has only HOME, and the names that no shell can set */
	bool path_is_from_config; /* so it lacks the directories that Apptainer would add */
	json_t *labels;
	json_t *config;	     /* the OCI config's "config" but for its labels; or NULL */
	struct words layers; /* their names in the cache, lowest first */
	/* Of an image that is one file: */
	uint64_t file_size, squashfs_offset;
	const char *file_digest;
};

/* Then its env and commands are an OCI config's, and not from scripts in /.singularity.d. */
bool record_is_of_oci_layers(const struct image_record *record);

/* The value that env gives a variable; or NULL. */
const char *record_variable(const struct image_record *record, const char *name);
/* Where the image's own command is meant to start; NULL if it does not say. */
const char *record_working_directory(const struct image_record *record);

json_t *record_to_json(const struct image_record *record);
int record_from_json(const json_t *object, struct image_record *record, struct error *err);

/* False if it is missing or damaged. */
bool record_read(int directory, const char *path, struct image_record *record);
/* Where the record for key lies in a cache or a library. */
const char *record_path(const char *key);
