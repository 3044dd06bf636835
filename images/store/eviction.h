/* Keeps the cache within its size. What a job or an import holds is never taken. */
#pragma once

#include "images/store/cache.h"
#include "images/store/inventory.h"

/* 0 gives the default: a quarter of the cache's file system, and at most 100 GiB. */
uint64_t eviction_limit(const struct store *store, double configured);

/* Removes idle images, least lately used first, until at most limit is used. */
void eviction_run(const struct store *store, uint64_t limit);
/* Removes all idle images, and appends them to removed. Returns the bytes freed. */
uint64_t eviction_prune(const struct store *store, bool dry_run, struct inventory *removed);

/* Removes this one and its names, and its layers if they are no other's. A job may go on using it.
 */
void eviction_remove(const struct store *store, const struct stored_image *image);
