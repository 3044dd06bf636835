/* Keeps several reads of one file in flight, which a file server needs in order to be fast. */
#pragma once

#include <stdint.h>

/*
 * Call this before reading at position, on the way to end. *advised is how far the kernel has been
 * asked to read so far, and starts as 0.
 */
void advise_ahead(int fd, uint64_t position, uint64_t end, uint64_t *advised);
