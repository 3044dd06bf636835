/*
 * A directory in the node's cache with a link for each of many datasets. Making them anew would
 * take longer than the rest of a start, so it is kept until a dataset changes.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/error.h"

struct link_farm {
	const char *path;
	int fd; /* stays open, as its lock keeps the directory */
	bool is_new;
};

/* contents is a hash of all that it is to hold. If it is new, the caller fills fd, and then
 * finishes it. Others may be filling it at the same time. */
int link_farm_open(const char *cache, uint64_t contents, struct link_farm *farm, struct error *err);
int link_farm_finish(const struct link_farm *farm, struct error *err);
