/* A directory in the node's cache that has a symlink for each of many datasets. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/error.h"

struct link_farm {
	const char *path;
	int fd; /* stays open, as its lock protects the directory from sweeping */
	bool is_new;
};

/* Making the links takes longer than the rest of a start, so they are kept until a dataset changes.
 * contents is a hash of all that the directory is to hold. If it is new, the caller fills fd and
 * calls link_farm_finish. Other processes may be filling it at the same time. */
int link_farm_open(const char *cache, uint64_t contents, struct link_farm *farm, struct error *err);
int link_farm_finish(const struct link_farm *farm, struct error *err);
