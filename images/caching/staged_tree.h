/* Copies a dataset that is not packed to the node's cache, unless the cache has it as it is now. */
#pragma once

#include "images/caching/whole_file.h"

/* err->kind is ERROR_DAMAGED if the files differ from the manifest. */
int stage_published_tree(const struct store *store, const struct image_request *request,
			 const struct dataset_version *version, struct node_copy *copy,
			 struct error *err);
/* For a dataset that was put there by hand, and may change at any time. It may be one file. */
int stage_unpublished_tree(const struct store *store, const struct image_request *request,
			   const char *path, struct node_copy *copy, struct error *err);
