/* Detects hard links by remembering the first path at which each inode was seen. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

struct hard_links {
	void *seen;
};

/* Returns the earlier path of the same inode. If there is none, remembers path and returns NULL. */
const char *hard_links_earlier_name(struct hard_links *links, const char *path,
				    const struct stat *status);
bool hard_links_contain(const struct hard_links *links, const struct stat *status);
void hard_links_free(struct hard_links *links);
