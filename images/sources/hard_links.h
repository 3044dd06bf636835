/* Tells a second name of a file from the first, for sources that have inodes and no link entries.
 */
#pragma once

#include <sys/stat.h>

#include "images/layers/layer.h"

struct hard_links {
	void *seen;
};

/* The entry for a file with this status; a hard link if links, which may be NULL, has met it. Valid
 * while path is. */
struct layer_entry entry_from_status(struct hard_links *links, const char *path,
				     const struct stat *status);
void hard_links_free(struct hard_links *links);
