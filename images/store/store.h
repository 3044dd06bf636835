/* Write access to the cache. Any number of processes may share one cache. */
#pragma once

#include "images/index/places.h"
#include "images/sources/source.h"
#include "runtime/base/locked_dir.h"

struct store {
	struct cache cache;
	/* This process's temporary directory. Lookups never see its contents. */
	struct locked_dir staging;
};

int store_open(const char *path, struct store *store, struct error *err);
void store_close(struct store *store);

/*
 * Unpacks the layers that the cache lacks, and publishes the tree. A failure leaves the cache as
 * it was. The tree stays locked against eviction until this process ends. with_owners adds the root
 * for jobs with --root, also to a tree that is in use.
 */
int store_import(struct store *store, struct source *source, bool with_owners, struct error *err);

/*
 * Restores a tree from the cache alone, after a reboot or after a /tmp cleaner has damaged it, or
 * adds the root with owners to it.
 */
bool store_recover(struct store *store, const struct image_record *record, bool with_owners);

int store_record_name(const struct store *store, const struct image_name *name,
		      const struct image_record *record, struct error *err);

/* Hides a tree or a layer at once. It is deleted as soon as no job holds it. */
void store_discard(const struct store *store, const char *path);

/* Call this after a failed write. If the disk or quota is full, it adds advice. Returns -1. */
int store_explain_failure(const struct store *store, struct error *err);
