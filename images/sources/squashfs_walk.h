/* Passes the entries of a squashfs to a sink. */
#pragma once

#include <limits.h>

#include "images/sources/inodes.h"
#include "images/squashfs/reader.h"

struct squashfs_walk {
	struct squashfs_reader *reader;
	struct entry_sink *sink;
	struct hard_links *links; /* with NULL, hard links become copies */
	bool offers_inodes; /* the sink may bypass a file's contents; see struct layer_entry */
	size_t entries_seen;
	char path[PATH_MAX], target[PATH_MAX];
};

/* Appends name to the path at end. The limits also stop a directory that contains itself. */
int squashfs_walk_step(struct squashfs_walk *walk, char *end, const char *name, unsigned depth,
		       struct error *err);
/* Passes the inode on under the walk's path. */
int squashfs_walk_emit(struct squashfs_walk *walk, uint64_t inode, struct error *err);
