#include "runtime/base/memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/error.h"

/* The blocks are chained so that a leak checker does not report permanent memory as lost. */
struct permanent_block {
	struct permanent_block *previous;
	max_align_t data[];
};

static _Atomic(struct permanent_block *) newest;

static void *or_die(void *memory)
{
	if (memory)
		return memory;
	fputs("berth: out of memory; ask the scheduler for more, or raise ulimit -v\n", stderr);
	_exit(STATUS_FAILED);
}

void *allocate(size_t size)
{
	return or_die(calloc(1, size ? size : 1));
}

void *reallocate(void *memory, size_t size)
{
	return or_die(realloc(memory, size ? size : 1));
}

void *allocate_permanent(size_t size)
{
	struct permanent_block *block = allocate(sizeof *block + size);

	block->previous = atomic_exchange(&newest, block);
	return block->data;
}

void *list_make_room(void *items, size_t count, size_t size)
{
	/* The capacity is not stored: it is the next power of two. */
	if (items && (count & (count - 1)))
		return items;

	void *larger = allocate_permanent((2 * count + 2) * size);

	return items ? memcpy(larger, items, count * size) : larger;
}
