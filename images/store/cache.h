/* The cache, for those who change it. Any number of processes may share one. */
#pragma once

#include "images/index/places.h"
#include "images/sources/source.h"
#include "runtime/base/locked_dir.h"

struct store {
	struct cache cache;
	struct locked_dir staging; /* this process's own: nothing in it is visible */
};

int store_open(const char *path, struct store *store, struct error *err);
void store_close(struct store *store);

/*
 * Unpacks the layers that the cache lacks, and publishes the tree. A failure leaves the cache as
 * it was. The tree stays locked against eviction until this process ends.
 */
int store_import(struct store *store, struct source *source, struct error *err);

/* With no source: for a tree from before this boot, or one that a cleaner has been at. */
bool store_revive(struct store *store, const struct image_record *record);

int store_remember(const struct store *store, const struct image_name *name,
		   const struct image_record *record, struct error *err);

/* Takes a tree or a layer out of sight at once. It is deleted as soon as no job holds it. */
void store_retire(const struct store *store, const char *path);

/* After a failure to write: if the cause is room, says where and what to do. */
int store_advise(const struct store *store, struct error *err);
