/*
 * Mounts an ext3 file system with fuse2fs. The mount is in namespaces of its own, and the caller
 * reaches it by a descriptor. Every file seems to be the caller's, and no permission is checked.
 */
#pragma once

#include "images/ext3/private_mounts.h"
#include "images/ext3/superblock.h"

struct fuse2fs {
	pid_t pid;
	int root; /* the file system's top directory */
	int log;  /* what fuse2fs has printed */
};

#define FUSE2FS_NONE ((struct fuse2fs){ .root = -1, .log = -1 })

int fuse2fs_mount_read_only(const struct ext3 *ext3, struct fuse2fs *mounted, struct error *err);
/* The file system fills the file. New files in it get these ids. */
int fuse2fs_mount_writable(int fd, struct inner_ids ids, struct fuse2fs *mounted,
			   struct error *err);
/* Unmounts, and waits until fuse2fs has written everything. Close all files in it first. */
int fuse2fs_finish(struct fuse2fs *mounted, struct error *err);
/* Kills fuse2fs, if it still runs. */
void fuse2fs_stop(struct fuse2fs *mounted);
