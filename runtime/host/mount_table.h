/* What is mounted where, as this process sees it. */
#pragma once

#include <stdbool.h>

#include "runtime/base/memory.h"

struct mounted {
	const char *point, *type, *source;
	const char *root;    /* the directory of the file system that shows there */
	const char *options; /* the file system's own */
	unsigned long flags; /* of the mount: MS_NOSUID, MS_NODEV and MS_NOEXEC */
};

struct mount_table LIST_OF(struct mounted);

/* Adds those at or below top whose type matches one of the patterns. Failure is in errno. */
int mount_table_read(const char *top, const char *types, struct mount_table *mounts);

/* Whether the topmost mount at path is an automounter's. */
bool mount_is_autofs(const char *path);
