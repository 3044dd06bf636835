/* Reads and extends glibc's /etc/ld.so.cache, which maps the names of libraries to their paths. */
#pragma once

#include "runtime/base/file.h"

#define LOADER_CACHE "/etc/ld.so.cache"

struct loader_cache {
	struct bytes table;
	size_t count;
};

/* A missing or damaged cache counts as empty, as it does for the loader. */
struct loader_cache loader_cache_read(int root, const char *path);
/* Returns the path of the named library for berth's own ABI, or NULL. */
const char *loader_cache_find(const struct loader_cache *cache, const char *name);
/* Returns a new cache file in which each of the paths is the first entry for its file name. */
struct bytes loader_cache_extend(const struct loader_cache *cache, const struct words *paths);
