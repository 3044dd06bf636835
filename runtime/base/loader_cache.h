/* glibc's /etc/ld.so.cache, in which the loader looks a library up by its name. */
#pragma once

#include "runtime/base/file.h"

#define LOADER_CACHE "/etc/ld.so.cache"

struct cached_library {
	const char *name, *path;
	uint32_t flags; /* its ABI */
};

struct loader_cache LIST_OF(struct cached_library);

/* One that is missing or damaged is empty, as it is to the loader. */
struct loader_cache loader_cache_read(int root, const char *path);
/* These two are for libraries of our own ABI. A new one goes before any of its name. */
const char *loader_cache_find(const struct loader_cache *cache, const char *name);
void loader_cache_put(struct loader_cache *cache, const char *name, const char *path);
struct bytes loader_cache_format(const struct loader_cache *cache);
