/*
 * A tree that a step reads: the build's context, or an image. Paths are relative to its top, and ""
 * is the top itself. No link leads out of it. Calls without an err report failures in errno.
 */
#pragma once

#include "images/build/ignore.h"
#include "images/io/stream.h"
#include "images/squashfs/reader.h"

/* These take paths that pass through no link. */
struct file_tree {
	/* target is a buffer of PATH_MAX bytes for a link's target. */
	int (*stat)(struct file_tree *self, const char *path, struct stat *status, char *target);
	/* The names are sorted. stat may give ENOENT for some, which then count as missing. */
	int (*list)(struct file_tree *self, const char *path, struct words *names);
	struct stream *(*open)(struct file_tree *self, const char *path, uint64_t size);
	const char *name; /* for messages */
};

/* Its files belong to root. ignore_file is a .dockerignore, or NULL. */
struct file_tree *file_tree_of_directory(const char *path, const char *ignore_file,
					 struct error *err);
struct file_tree *file_tree_of_image(struct squashfs *image, const char *name);
/* Hides what the rules exclude. Their patterns start at the directory top. */
struct file_tree *file_tree_filtered(struct file_tree *inner, const char *top,
				     const struct ignore_rules *rules);

/* Follows the links in path. Components that do not exist are kept. Returns NULL on failure. */
const char *file_tree_resolve(struct file_tree *tree, const char *path);
/* Follows links too. */
int file_tree_stat(struct file_tree *tree, const char *path, struct stat *status);
/*
 * Returns the paths that match a shell pattern, in which * also matches a leading dot. Before a
 * slash, ** stands for any number of directories.
 */
struct words file_tree_glob(struct file_tree *tree, const char *pattern);
