/*
 * Writes some files of a squashfs as a tree that looks the same as berth-mount shows them, so that
 * it can lie over the mounted image. A tree that was cut off is continued.
 */
#pragma once

#include "images/caching/inode_set.h"
#include "images/squashfs/reader.h"

struct hot_entry {
	const char *path;
	uint64_t inode;
	const char *same_as; /* the file's first name, if this is a further name */
};

struct hot_entries LIST_OF(struct hot_entry);

struct hot_tree {
	struct hot_entries files;
	struct hot_entries directories; /* each comes before its parent */
	uint64_t bytes;			/* the disk space that it takes */
};

/* Finds all names of the files. An item of the set that is no file of the image is ignored. */
struct hot_tree hot_tree_find(struct squashfs *image, const struct inode_set *inodes);
/* A file that cannot be read from the image is left out. */
int hot_tree_write(const struct hot_tree *tree, struct squashfs *image, int root, size_t threads,
		   struct error *err);
