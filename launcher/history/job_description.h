/* The part of a record that says what a job was asked to do, and that berth job rerun reads. */
#pragma once

#include "launcher/code/git.h"
#include "launcher/request/request.h"
#include "runtime/base/exact_json.h"

struct job_description {
	const char *verb;      /* run, shell, submit or other */
	const char *directory; /* where berth was started */
	const char *workdir;
	const char *image;
	/* Unless the image is pinned: its digest if known, and for a path what identifies the
	 * file. */
	const char *image_digest, *image_stamp;
	struct words options, command; /* without secrets, and without the host's values */
	struct words datasets;	       /* NAME=VERSION */
	const char *output, *errors;   /* files; they may hold {index}, {job} and * */
	const char *snapshot;
};

void job_description_add(json_t *record, const struct job_description *job);
struct job_description job_description_of(const json_t *record);
/* Returns the options to record. A dataset gets its version, and --env loses the host's value. */
struct words job_description_options(const struct typed_options *typed,
				     const struct words *datasets);

/*
 * Returns what tells an image's file from a later one, on any node. It is NULL if the image is no
 * file or layout, or was written after the time.
 */
const char *image_stamp_at(const char *image, double time);

/* Text that holds a secret, or is too long, is left out. Only a hash then identifies it. */
void record_add_code(json_t *record, const struct code *code);
void record_add_script(json_t *record, const struct frozen_script *script);
const char *record_hash_of(const char *text);
