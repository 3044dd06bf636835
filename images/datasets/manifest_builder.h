/* Checks that a source's entries are allowed in a dataset, counts them, and writes the manifest. */
#pragma once

#include "images/datasets/last_version.h"

struct manifest_builder {
	int source;
	bool is_directory;
	FILE *manifest;
	/*
	 * base is the version whose other files are carried over. guarded is a version most of
	 * whose files the source must still have. Either may be NULL.
	 */
	const struct dataset_version *base, *guarded;

	uint64_t files, bytes;	 /* links count as files */
	struct path_table paths; /* includes directories */

	/* Set by manifest_builder_prescan(). */
	uint64_t expected_files, expected_bytes;
	const struct item_handlers *output;
	struct path_table recorded; /* base's manifest */
};

/* Call this before writing. It finds the source's size and a directory's invalid entries. */
int manifest_builder_prescan(struct manifest_builder *builder, struct error *err);
/* Passes all entries to output, parents before children. output must fill in each file's sum. */
int manifest_builder_run(struct manifest_builder *builder, const struct item_handlers *output,
			 const char *activity, struct error *err);
