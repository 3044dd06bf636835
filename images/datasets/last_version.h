/* Reads an existing version of a dataset, so that the next can be compared with it or add to it. */
#pragma once

#include "images/datasets/batch.h"
#include "images/datasets/path_table.h"
#include "images/index/catalog.h"

/* Reads the version's manifest into recorded, which the caller frees. */
int last_version_read(const struct dataset_version *version, struct path_table *recorded,
		      struct error *err);
/* Passes all entries of the version to handlers. */
int last_version_scan(const struct dataset_version *version, const struct item_handlers *handlers,
		      struct error *err);

/* Fails if next lacks more than half of the version's files, both by name and by contents. */
int last_version_check_kept(const struct dataset_version *version, const struct path_table *next,
			    struct error *err);
/* An early form of the same check, for when only the next version's file count is known. */
int last_version_check_count(const struct dataset_version *version, uint64_t files,
			     struct error *err);
