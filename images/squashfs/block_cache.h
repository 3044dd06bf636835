/* An LRU cache of decompressed or parsed blocks. It has a size limit, and all threads share it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "runtime/base/scope.h"

struct block {
	void *data;
	size_t size;
};

struct block_cache;

/* A key holds all that the block is loaded from, so that a false request spoils no true one. */
struct block_key {
	uint64_t where;
	uint32_t variant;
};

struct block_cache *block_cache_new(size_t budget);

/*
 * On a miss, load fills in a block with allocated data, or fails with errno. Other threads that
 * want the same key wait for that load. The result is valid until block_release(). Returns NULL
 * with errno on failure.
 */
const struct block *block_get(struct block_cache *cache, struct block_key key,
			      int (*load)(void *context, struct block *), void *context);
void block_release(const struct block *block);

DEFINE_CLEANUP(release_block, const struct block, block_release)
#define auto_block scoped(release_block)
