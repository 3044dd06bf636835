/* Copies a tree like cp -r, with modes, times and hard links. Devices and sockets are skipped. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

enum {
	/* Copy the targets of the source's symbolic links instead of the links. */
	COPY_TARGETS = 1,
	/* Enter a link to a directory at the destination instead of replacing the link. */
	COPY_THROUGH_LINKS = 2,
	/* Copy the owners of owner.h too, where the destination can record them. */
	COPY_OWNERS = 4,
};

/*
 * Copies from to the path to. An existing directory is merged with, and other files are replaced.
 */
int tree_copy(int from_directory, const char *from, int to_directory, const char *to, int flags,
	      struct error *err);

struct copy_filter {
	/* path is relative to the top. A directory that is not wanted is not entered. */
	bool (*is_wanted)(const char *path, const void *context);
	const void *context;
	/* If set, this is called for each copy, while the directories above it are still open. */
	int (*finish)(const char *path, const void *context);
};

/* Copies part of one open directory into another. */
int tree_copy_some(int from, int to, int flags, struct copy_filter filter, struct error *err);
