/* Makes the copies of images/index/copies.h, within the cache's limit. */
#pragma once

#include "images/index/copies.h"
#include "images/store/eviction.h"

/* Opens and locks a copy, and creates its directory if need be. */
int copy_store_open(const struct store *store, const char *name, struct error *err);
/* Lets a copy take this many bytes in all, and evicts what that needs. ENOSPC means no room. */
int copy_store_reserve(const struct store *store, int copy, uint64_t bytes,
		       const struct room_policy *policy, struct error *err);
/* These write the marker and the boot stamp, and then what makes copy_is_complete() true. */
int copy_store_begin_tree(const struct store *store, int copy, struct error *err);
int copy_store_complete(const struct store *store, int copy, struct error *err);
/* Hides a copy at once. It is deleted as soon as nobody holds it. */
void copy_store_discard(const struct store *store, const char *name, int *copy);

/* Failure is in errno. */
int copy_write_number(int directory, const char *path, uint64_t number);
