/* Squashfs files through FUSE: a directory for each, named by its number from 0. */
#pragma once

#include "images/mount/volumes.h"

/* Answers on a descriptor that is already mounted, until the mount has gone. */
int squashfs_serve(const struct volumes *volumes, uid_t owner, gid_t group, int fuse,
		   struct error *err);
