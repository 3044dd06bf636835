/*
 * Processes the entries of a directory or an archive in batches. Files are handled in parallel,
 * results come in the source's order, and memory does not grow with the source.
 */
#pragma once

#include "images/datasets/sums.h"

struct item {
	struct layer_entry entry;
	uint64_t stamp;		 /* changes when the source's file changes */
	struct stream *contents; /* NULL unless the item is a file */
	void *loaded;		 /* the buffer that contents reads from, or NULL */
	struct sum sum;		 /* for the handlers to fill in */
	/* For a file carried over from the last version, the sum in that version's manifest. */
	const struct sum *recorded;
	/* If the begin handler sets this, no other handler gets the item. */
	bool is_skipped;
};

typedef int item_handler(void *context, struct item *item, struct error *err);

/* Any handler may be NULL. */
struct item_handlers {
	item_handler *begin;   /* first, for each item in order */
	item_handler *process; /* then for files, on several threads */
	item_handler *finish;  /* last, for each item in order */
	void *context;
	/* Called for a directory that cannot be listed. If NULL, that case is an error. */
	item_handler *unlistable;
};

/* A file up to this size can be held in memory until it is processed. */
#define ITEM_LOAD_MAX MIB
int item_load(struct item *item, struct error *err);

struct batch {
	const struct item_handlers *handlers;
	struct item *items;
	size_t count, bytes;
};

/* Copies the item's path and target, and takes ownership of its contents. */
int batch_add(struct batch *batch, struct item item, struct error *err);
int batch_flush(struct batch *batch, struct error *err);
void batch_free(struct batch *batch);

/* Returns a hash of the file's size, inode number, mtime and ctime. */
uint64_t stamp_of(const struct stat *status);
