#include "images/registry/manifest_cache.h"

#include "images/index/places.h"
#include "images/registry/repository.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

static const char *path_for(const char *cache, const char *key)
{
	return format("%s/%s/" CACHE_MANIFESTS "/%016jx", cache, cache_part_name(CACHE_VERSION),
		      (uintmax_t)text_hash(key, 0));
}

bool manifest_cache_read(const char *cache, const char *key, struct bytes *text)
{
	return file_read(AT_FDCWD, path_for(cache, key), MANIFEST_DOCUMENT_MAX, text) == 0;
}

/* The write need not be atomic, because readers check the manifest's digest. */
void manifest_cache_write(const char *cache, const char *key, const struct bytes *text)
{
	const char *path = path_for(cache, key);

	mkdir(path_parent(path), 0700);
	file_write(AT_FDCWD, path, text->data, text->size, 0600);
}
