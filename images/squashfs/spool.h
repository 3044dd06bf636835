/*
 * Compresses blocks on all cores as they arrive, and appends them to an anonymous file in arbitrary
 * order. The image is assembled from that file afterwards, in a fixed order.
 */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#define PACK_BLOCK_SIZE (128 * KIB)

struct spooled_block {
	uint64_t where;
	uint32_t size_and_flag; /* as in a squashfs inode; 0 for all zeros */
};

struct spool;

/* Borrows fd. */
struct spool *spool_open(int fd, unsigned helpers);
/* Takes ownership of data, which is allocated. *block is valid once spool_finish() returns. */
int spool_add(struct spool *spool, void *data, size_t size, struct spooled_block *block,
	      struct error *err);
/* Adds a block that is compressed already. It borrows data, and *block is valid at once. */
int spool_add_stored(struct spool *spool, const void *data, uint32_t size_and_flag,
		     struct spooled_block *block, struct error *err);
/* Ends the helper threads. Blocks that are added later are compressed synchronously. */
int spool_finish(struct spool *spool, struct error *err);

/* Reads a block as it is stored. data has room for PACK_BLOCK_SIZE bytes. */
int spool_read(const struct spool *spool, const struct spooled_block *block, void *data,
	       struct error *err);

/* Makes a zstd frame with a checksum. Returns its size, or 0 if it would be larger than room. */
size_t spool_compress(const void *data, size_t size, void *output, size_t room);
