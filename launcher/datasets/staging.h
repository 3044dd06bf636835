/* Has berth-image copy a dataset to this node. */
#pragma once

#include "launcher/datasets/site_datasets.h"

struct staged_dataset {
	const char *name;
	const char *declined; /* why there is no copy, or NULL */
	const char *path;     /* of the copy */
	const char *tree;     /* what to bind; NULL for a pack, whose copy berth-mount finds */
	const char *note;     /* what the user should know about the copy, or NULL */
	uint64_t bytes;
	int fd; /* locks the copy against eviction until berth ends; or -1 */
};

struct staged_datasets LIST_OF(struct staged_dataset);

enum staging_purpose { STAGE_FOR_JOB, WARM_FOR_USER, WARM_FOR_ALL };

/* A dataset that differs from its manifest is a failure. Anything else only declines. */
int dataset_stage(const struct dataset *dataset, const struct config *config,
		  enum staging_purpose purpose, struct staged_dataset *staged, struct error *err);
/* Whether a tmp cleaner or rm has removed the tree, in spite of the lock. */
bool staged_dataset_was_cleaned_away(const struct staged_dataset *staged);

/* Returns why the directory cannot hold copies, or NULL. It need not exist yet. */
const char *staging_refusal(const char *cache, const char *setting);
