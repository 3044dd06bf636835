/* The mounts that this process sees. Reading the table never touches a mount point. */
#pragma once

#include <stdbool.h>

#include "runtime/base/memory.h"

struct mounted {
	const char *point, *type, *source;
	const char *root;    /* the directory of the file system that appears at the mount point */
	const char *options; /* the file system's options, without the mount's flags */
	unsigned long flags; /* the mount's flags, such as MS_NOSUID, MS_NODEV and MS_NOEXEC */
};

struct mount_table LIST_OF(struct mounted);

/*
 * Adds the mounts at or below top whose type matches one of the blank-separated shell patterns.
 * Failures are reported in errno.
 */
int mount_table_read(const char *top, const char *types, struct mount_table *mounts);
/* Does the same for text in the format of /proc/self/mountinfo. */
int mount_table_parse(const char *text, const char *top, const char *types,
		      struct mount_table *mounts);
/* Returns whether a mount from the table has the option, with or without a value. */
bool mount_has_option(const struct mounted *mount, const char *name);
/* Returns whether the topmost mount at path belongs to an automounter. */
bool mount_is_autofs(const char *path);
