/* Keeps the cache within its size limit. Nothing that a job or an import holds is evicted. */
#pragma once

#include "images/store/inventory.h"
#include "images/store/store.h"

/* If configured is 0, the limit is a quarter of the cache's file system, and at most 100 GiB. */
uint64_t eviction_limit(const struct store *store, double configured);

/* Removes idle images, least recently used first, until at most limit bytes are used. */
void eviction_run(const struct store *store, uint64_t limit);
/* Removes all idle images, and appends them to removed. Returns the bytes freed. */
uint64_t eviction_prune(const struct store *store, bool dry_run, struct inventory *removed);

/* Removes an image, its names, and the layers that no other image uses. A job may keep using it. */
void eviction_remove(const struct store *store, const struct stored_image *image);
