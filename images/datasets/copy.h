/* Stores a version's data as a read-only tree of files. */
#pragma once

#include "images/datasets/manifest_builder.h"

/* The file in the staging directory that lists the files copied so far. */
#define COPY_JOURNAL "journal"

/*
 * Copies the source into data, which may hold an interrupted copy whose journal is in staging. A
 * file that is the same in the directory previous, which may be -1, becomes a hard link.
 */
int dataset_copy(struct manifest_builder *builder, int staging, int data, int previous,
		 struct error *err);
