/* The members of an OCI layout or of a saved image, be it a directory or a tar. Lasting. */
#pragma once

#include "images/sources/repository.h"

struct member {
	const char *name;
	const char *link; /* the name of another member, or NULL */
	uint64_t offset, size;
};

struct bundle {
	struct repository repository;
	const char *directory; /* or NULL, and then: */
	int fd;
	struct LIST_OF(struct member) members;
};

struct bundle *bundle_from_directory(const char *path);
/* Leaves NULL in *bundle if the tar is a root file system. A compressed one is copied to staging.
 */
int bundle_from_archive(int fd, int staging, struct bundle **bundle, struct error *err);

/* False if there is no such member. */
bool bundle_member_size(const struct bundle *bundle, const char *name, uint64_t *size);
