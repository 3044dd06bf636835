/* Tells a second name of a file from the first. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

struct hard_links {
	void *seen;
};

/* NULL if this is the first, which is then remembered. */
const char *hard_links_earlier_name(struct hard_links *links, const char *path,
				    const struct stat *status);
bool hard_links_contain(const struct hard_links *links, const struct stat *status);
void hard_links_free(struct hard_links *links);
