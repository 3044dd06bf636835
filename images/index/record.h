/* The stored metadata of an image, so that a job can start without parsing the image. */
#pragma once

#include "runtime/base/json.h"

/* Records stay in libraries, so every later release must read this version. See berth-images(7). */
enum { RECORD_VERSION = 1, DERIVED_RECORD_VERSION = 2 };

/* Where the squashfs starts in a SIF that berth has written. */
enum { OWN_SQUASHFS_OFFSET = 32768 };

/* The PATH for an image that sets none. */
#define STANDARD_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The entrypoint of an Apptainer image, unless this script only starts an OCI config's command. */
#define RUNSCRIPT "/.singularity.d/runscript"

/* An image that a Dockerfile builds on such an image has the script here instead. */
#define KEPT_RUNSCRIPT "/.runscript"

struct image_record {
	/* The key of the image name under which the record is stored. */
	const char *key;
	const char *reference; /* the same name, for messages */
	const char *digest;    /* NULL for a directory, and for a SIF that was only mounted */
	const char *platform;  /* NULL if the image does not say */
	struct words env, entrypoint, cmd;
	/* If set, env holds only HOME and the variables whose names a shell cannot set. */
	bool env_needs_shell;
	/* If set, PATH is the OCI config's and lacks the directories that Apptainer would add. */
	bool path_is_from_config;
	json_t *labels;
	/* The "config" object of the OCI config, without its labels, or NULL. */
	json_t *config;
	/* The names of the layers in the cache, lowest first. */
	struct words layers;
	/* These are set for an image that is a single file. */
	uint64_t file_size, squashfs_offset;
	const char *file_digest;
	bool has_overlay; /* the file is a SIF with an embedded overlay */
	/* For a derived image in a library: its parts, its base and its history. Otherwise NULL. */
	json_t *build;
	bool is_tag; /* berth image tag gave the name, so it is no registry's */
};

/* If true, the environment and commands come from an OCI config, not from /.singularity.d. */
bool record_is_of_oci_layers(const struct image_record *record);

bool record_has_runscript(const struct image_record *record);

/* Returns the value of a variable in record->env, or NULL. */
const char *record_variable(const struct image_record *record, const char *name);
/* Returns the working directory for the image's own command, or NULL if the image names none. */
const char *record_working_directory(const struct image_record *record);

/*
 * Returns the "config" object of an OCI image, with its labels. The record overrides the config
 * that it holds, since an image's scripts may have changed what that says.
 */
json_t *record_to_config(const struct image_record *record);

json_t *record_to_json(const struct image_record *record);
int record_from_json(const json_t *object, struct image_record *record, struct error *err);

/* Returns false if the record is missing or damaged. */
bool record_read(int directory, const char *path, struct image_record *record);
/* Returns the path of the record for key, relative to a cache or a library. */
const char *record_path(const char *key);
