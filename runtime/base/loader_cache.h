/* glibc's /etc/ld.so.cache, in which the loader looks a library up by its name. */
#pragma once

#include "runtime/base/file.h"

#define LOADER_CACHE "/etc/ld.so.cache"

struct loader_cache {
	struct bytes table;
	size_t count;
};

/* One that is missing or damaged is empty, as it is to the loader. */
struct loader_cache loader_cache_read(int root, const char *path);
/* The path of a library of our own ABI; or NULL. */
const char *loader_cache_find(const struct loader_cache *cache, const char *name);
/* A new file, in which each of these paths comes first under its last part. */
struct bytes loader_cache_extend(const struct loader_cache *cache, const struct words *paths);
