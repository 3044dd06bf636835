/* The members of an OCI layout or a saved image, in a directory or a tar. A bundle is permanent. */
#pragma once

#include "images/registry/repository.h"

struct member {
	const char *name;
	const char *link; /* the name of another member, or NULL */
	uint64_t offset, size;
};

struct bundle {
	struct repository repository;
	const char *directory; /* NULL for a tar, which fd and members describe */
	int fd;
	struct LIST_OF(struct member) members;
};

struct bundle *bundle_from_directory(const char *path);
/*
 * Sets *bundle to NULL if the tar is a root file system. A compressed tar is unpacked into an
 * anonymous file in staging.
 */
int bundle_from_archive(int fd, int staging, struct bundle **bundle, struct error *err);

/* Returns false if there is no such member. */
bool bundle_member_size(const struct bundle *bundle, const char *name, uint64_t *size);
