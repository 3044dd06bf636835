/*
 * The entries of a directory or an archive, handed on in batches. So files are worked on side by
 * side, the results come in the source's order, and memory does not grow with the source.
 */
#pragma once

#include "images/datasets/sums.h"

struct item {
	struct layer_entry entry;
	uint64_t stamp;		    /* differs once the source's file has changed */
	struct stream *contents;    /* of a file */
	void *loaded;		    /* or NULL: what contents reads from */
	struct sum sum;		    /* for the receiver */
	const struct sum *recorded; /* for a file that is carried over from the last version */
	bool is_skipped;	    /* by admit; no other handler gets it */
};

typedef int item_handler(void *context, struct item *item, struct error *err);

/* Any handler may be NULL. */
struct receiver {
	item_handler *admit; /* in order */
	item_handler *take;  /* then for files, on several threads */
	item_handler *note;  /* then in order again */
	void *context;
	item_handler
		*closed; /* for a directory that cannot be listed; if NULL, that is a failure */
};

/* A file up to this size can be held in memory until its turn. */
#define ITEM_LOAD_MAX MIB
int item_load(struct item *item, struct error *err);

struct batch {
	const struct receiver *receiver;
	struct item *items;
	size_t count, bytes;
};

/* Copies the item's texts, and takes its contents over. */
int batch_add(struct batch *batch, struct item item, struct error *err);
int batch_flush(struct batch *batch, struct error *err);
void batch_free(struct batch *batch);

/* Sorted by name. A file is opened when it is first read, and the read fails if it has changed. */
int intake_directory(int directory, const struct receiver *receiver, struct error *err);
/* A tar, compressed or not, or a zip. */
int intake_archive(int fd, const struct receiver *receiver, struct error *err);

/* A packed version. */
int intake_pack(int fd, const struct receiver *receiver, struct error *err);

/* Of the size, the inode and the times. */
uint64_t stamp_of(const struct stat *status);
