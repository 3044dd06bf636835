/* Copies the whole of a SIF or a pack to this node, for one user or for all. */
#pragma once

#include "images/datasets/verification.h"
#include "images/index/request.h"
#include "images/store/store.h"

struct node_copy {
	const char *path;
	uint64_t bytes;
	const char *note; /* what the user should know about it, or NULL */
};

/*
 * Continues any part that the node already has. If the file is the pack of a version, the copy is
 * compared with the manifest, and err->kind is ERROR_DAMAGED if they differ.
 */
int whole_file_copy(const struct store *store, const struct image_request *request,
		    const char *path, const struct dataset_version *version, struct node_copy *copy,
		    struct error *err);
