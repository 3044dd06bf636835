/* Reads the raw bytes of a squashfs, and verifies their checksums if berth wrote it. */
#pragma once

#include <stdbool.h>

#include "images/squashfs/backing_file.h"
#include "images/squashfs/block_cache.h"
#include "images/squashfs/delta_header.h"
#include "runtime/base/error.h"

struct stored {
	struct backing_file *file;
	uint64_t size;	/* the bytes that the squashfs uses */
	uint64_t table; /* where the checksums start; 0 if there are none */
	struct block_cache *pieces;
	bool is_delta;
	struct delta_header delta;
};

/* Locates the checksums and verifies the first page. Fill in file and size first. */
int stored_find_checksums(struct stored *stored, struct error *err);

/* The three read functions fail with EIO. This one is for bytes that carry their own checksum. */
int stored_read_unchecked(const struct stored *stored, uint64_t where, void *data, size_t size);
/* Reads through a cache. It is for metadata, which is read a few bytes at a time. */
int stored_read_small(const struct stored *stored, uint64_t where, void *data, size_t size);
/* Reads a data block into newly allocated block->data, where it starts at stored_margin(). */
int stored_read_block(const struct stored *stored, uint64_t where, size_t size,
		      struct block *block);
/* Returns where the checksums end, or else the squashfs. */
uint64_t stored_end(const struct stored *stored);
size_t stored_margin(const struct stored *stored, uint64_t where);
