/*
 * A copy on the node's disk of a file on shared storage, of which any part may be missing. Each
 * page has a CRC-32 that every read checks, so a page that a crash has damaged is just missing. Any
 * number of threads and processes may read and fill one copy. Failures are reported in errno.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/base/memory.h"

/* A copy is filled in pieces of this size. */
#define COPY_CHUNK MIB

struct local_copy; /* permanent */

/* Returns the disk space that a whole copy takes, for an original of this size. */
uint64_t local_copy_room(uint64_t size);

/* Takes over fd, which may be an empty file. size is the original's. */
struct local_copy *local_copy_new(int fd, uint64_t size);
/*
 * From now on a read fetches what is missing from the original, which is borrowed. That stops if
 * the original changes or the copy cannot be written.
 */
int local_copy_set_original(struct local_copy *copy, int original);

bool local_copy_is_filling(const struct local_copy *copy);
/* Returns how much this process has fetched from the original. */
uint64_t local_copy_bytes_fetched(const struct local_copy *copy);

int local_copy_read(struct local_copy *copy, uint64_t where, void *data, size_t size);

size_t local_copy_chunks(const struct local_copy *copy);

/* Unless it checks, a fetch takes any part that has its checksums to be there. */
enum fetching { FETCH_ONLY, FETCH_AND_CHECK };

/* Fetches what the chunk lacks, and returns how many bytes that was. */
ssize_t local_copy_fetch(struct local_copy *copy, size_t chunk, enum fetching fetching);
