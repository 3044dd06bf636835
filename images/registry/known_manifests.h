/*
 * The manifests that this node has fetched. Docker Hub counts each GET of one against a small limit
 * that all users behind an address share, and counts no HEAD.
 */
#pragma once

#include "runtime/base/file.h"

/* key names a tag or a digest in a repository. False if there is none. */
bool known_manifest_read(const char *cache, const char *key, struct bytes *text);
/* A failure only costs a later request. */
void known_manifest_write(const char *cache, const char *key, const struct bytes *text);
