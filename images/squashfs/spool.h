/*
 * Blocks are compressed on all cores, as they come, into a nameless file. Their order there is
 * by chance; the image is put together from it afterwards, in an order that is not.
 */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

#define PACK_BLOCK_SIZE (128 * KIB)

struct spooled_block {
	uint64_t where;
	uint32_t size_and_flag; /* as squashfs lists it; 0 for a block of zeros */
};

struct spool;

/* Borrows fd. */
struct spool *spool_open(int fd, unsigned helpers);
/* Takes data, which is allocated. *block is filled in by the time that spool_finish returns. */
int spool_add(struct spool *spool, void *data, size_t size, struct spooled_block *block,
	      struct error *err);
/* Ends the helpers. Blocks that are added later are compressed at once. */
int spool_finish(struct spool *spool, struct error *err);

/* As stored, into room for a block. */
int spool_read(const struct spool *spool, const struct spooled_block *block, void *data,
	       struct error *err);

/* With a checksum. Returns 0 if the result would be larger than room. */
size_t spool_compress(const void *data, size_t size, void *output, size_t room);
