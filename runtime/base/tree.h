/* Walks and removes directory trees without following links. Failures are reported in errno. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "runtime/base/directory.h"

struct visit {
	int directory; /* the directory that contains name */
	const char *name;
	const char *path; /* from the top of the walk, starting with "/" */
	struct stat status;
};

enum { WALK_ON = 0, WALK_SKIP = 1 };

/*
 * Visits every entry below path, and each directory before its contents. The visitor returns
 * WALK_ON, WALK_SKIP to skip a directory's contents, or -1 to stop the walk.
 */
int tree_walk(int directory, const char *path, int (*visitor)(const struct visit *, void *),
	      void *context);
/* Also enters those of our directories that have a mode such as 0, which it then restores. */
int tree_walk_ignoring_modes(int directory, int (*visitor)(const struct visit *, void *),
			     void *context);

/* Returns the disk space that a file takes, or all below a directory. */
uint64_t tree_disk_usage(int directory, const char *path);

/* Works like rm -rf, for any modes and any depth. A missing path is not an error. */
int tree_remove(int directory, const char *path);
/* Replaces what is at path with an empty directory of exactly this mode, and returns it open. */
int tree_make_empty(int directory, const char *path, mode_t mode);
