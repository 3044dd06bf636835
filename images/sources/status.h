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
