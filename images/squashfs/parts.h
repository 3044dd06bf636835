/* Opens an image together with the parts below it, if it is a delta. */
#pragma once

#include "images/squashfs/reader.h"

/* Returns this node's copy of a part, or NULL. */
struct copy_finder {
	struct local_copy *(*find)(const void *context, int fd);
	const void *context;
};

/* fd is the file's descriptor, by whose path the lower parts are found. They stay open. */
struct squashfs *squashfs_open_parts(struct backing_file *file, int fd, struct copy_finder finder,
				     struct error *err);
/* Does the same without copies. It borrows fd. */
struct squashfs *squashfs_open(int fd, uint64_t offset, struct error *err);

/* Returns the name of the part below a delta. */
const char *squashfs_lower_name(const struct squashfs *delta);
/* Returns the key of the image's profile. Images that share their largest part share the key. */
uint64_t squashfs_profile_key(const struct squashfs *image);
