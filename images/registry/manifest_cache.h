/*
 * Caches the manifests that this node has fetched. Docker Hub counts each GET of a manifest against
 * a small limit, which all users behind one address share. It does not count a HEAD.
 */
#pragma once

#include "runtime/base/file.h"

/* key names a tag or a digest in a repository. Returns false if the manifest is not cached. */
bool manifest_cache_read(const char *cache, const char *key, struct bytes *text);
/* Failures are ignored, because they only cost another request later. */
void manifest_cache_write(const char *cache, const char *key, const struct bytes *text);
