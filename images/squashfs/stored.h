/* The bytes of a squashfs as they are stored, compared with their checksums if berth wrote it. */
#pragma once

#include <stdbool.h>

#include "images/squashfs/backing_file.h"
#include "images/squashfs/block_cache.h"
#include "runtime/base/error.h"

struct stored {
	struct backing_file *file;
	uint64_t size;	/* that the squashfs uses */
	uint64_t table; /* where the checksums start; 0 if there are none */
	struct block_cache *pieces;
};

/* Finds and tries the checksums, once file and size are filled in. */
int stored_find_checksums(struct stored *stored, struct error *err);

/* These fail with EIO. This one is for bytes that have a checksum of their own. */
int stored_read_unchecked(const struct stored *stored, uint64_t where, void *data, size_t size);
/* For metadata, which is read a few bytes at a time. */
int stored_read_small(const struct stored *stored, uint64_t where, void *data, size_t size);
/* For a data block. It starts stored_margin bytes into block->data, which is allocated. */
int stored_read_block(const struct stored *stored, uint64_t where, size_t size,
		      struct block *block);
size_t stored_margin(const struct stored *stored, uint64_t where);
