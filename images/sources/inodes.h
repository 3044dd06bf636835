/* Entries for sources that have inodes, and no entries for hard links. */
#pragma once

#include "images/layers/layer.h"
#include "runtime/base/hard_links.h"

/* A hard link if links, which may be NULL, has met the file. Valid while path is. */
struct layer_entry entry_from_status(struct hard_links *links, const char *path,
				     const struct stat *status);

/* For a walk with one buffer of PATH_MAX: puts name after end, unless that is past a limit. */
int path_step_down(const char *path, char *end, const char *name, unsigned depth,
		   struct error *err);

/* Calls visit for each name in directory, with path leading to it. Sorted, so that the same tree
 * gives the same SIF. */
int inodes_walk(int directory, char *path, unsigned depth,
		int (*visit)(void *context, int directory, const char *name, unsigned depth,
			     struct error *),
		void *context, struct error *err);
