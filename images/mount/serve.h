/* Serves squashfs files through FUSE. Each file is a directory, named by its index from 0. */
#pragma once

#include "images/mount/volumes.h"

/* Serves requests on a FUSE descriptor that is already mounted, until it is unmounted. */
int squashfs_serve(const struct volumes *volumes, uid_t owner, gid_t group, int fuse,
		   struct error *err);
