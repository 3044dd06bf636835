/* Keeps the cache within its size limit. Nothing that a job or an import holds is evicted. */
#pragma once

#include "images/store/inventory.h"
#include "images/store/store.h"

/* If configured is 0, the limit is a quarter of the cache's file system, and at most 100 GiB. */
uint64_t eviction_limit(int directory, double configured);

struct room_policy {
	double configured_limit;
	/* The user has not asked for the data, so it leaves half of the free space to jobs. */
	bool is_speculative;
};

/*
 * Fails with ENOSPC unless eviction can make room for this many more bytes. It evicts nothing.
 * *allowed becomes the most that the cache may then hold, by its limit and by the free space.
 */
int eviction_find_room(const struct store *store, uint64_t bytes, const struct room_policy *policy,
		       uint64_t *allowed, struct error *err);

/*
 * Removes idle images and copies, least recently used first, until at most limit bytes are used.
 * Returns the bytes that are still used.
 */
uint64_t eviction_run(const struct store *store, uint64_t limit);
/* Removes all that is idle, and appends the images to removed. Returns the bytes freed. */
uint64_t eviction_prune(const struct store *store, bool dry_run, struct inventory *removed);

/* Removes the idle copies whose names start with prefix, except one. */
void eviction_drop_copies(const struct store *store, const char *prefix, const char *kept);

/* Removes an image, its names, and the layers that no other image uses. A job may keep using it. */
void eviction_remove(const struct store *store, const struct stored_image *image);
