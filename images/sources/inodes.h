/* Makes layer entries for sources that have inodes instead of hard link entries, as a tar has. */
#pragma once

#include "images/layers/layer.h"
#include "runtime/base/hard_links.h"
#include "runtime/base/owner.h"

/* Returns a hard link if links, which may be NULL, has seen the file. The entry borrows path. */
struct layer_entry entry_from_status(struct hard_links *links, const char *path,
				     const struct stat *status);

/* The entry becomes a device if the owner says so. */
void entry_set_owner(struct layer_entry *entry, struct owner owner);

/* Appends name at end, in a buffer of PATH_MAX bytes. Fails if the path is too long or deep. */
int path_step_down(const char *path, char *end, const char *name, unsigned depth,
		   struct error *err);

/*
 * Calls visit for each name in directory, with path set to that entry's path. The names are sorted,
 * so that the same tree gives the same SIF.
 */
int inodes_walk(int directory, char *path, unsigned depth,
		int (*visit)(void *context, int directory, const char *name, unsigned depth,
			     struct error *),
		void *context, struct error *err);

/*
 * Root in a job could read a file or directory whatever its mode, so this adds the owner's
 * permissions if they are missing. The caller restores the mode when it has read everything.
 */
int inode_open_ignoring_mode(int directory, const char *name, const struct stat *status);
void inode_restore_mode(int fd, const struct stat *status);
