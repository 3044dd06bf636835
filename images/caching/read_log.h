/* What a job has read of its image. berth-mount writes it, and shares it with berth-image. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "images/squashfs/reader.h"

/* This struct is stored in profiles byte for byte. */
struct block_read {
	uint64_t inode; /* the file's reference in the squashfs */
	uint64_t where;
	uint32_t size_and_flag;
	uint32_t unused;
};

static inline struct stored_block block_of(const struct block_read *read)
{
	return (struct stored_block){ read->where, read->size_and_flag };
}

/* Reads in the order in which a job first made them. */
struct trace {
	const struct block_read *reads;
	size_t count;
};

enum { READ_LOG_MAX = 1 << 17 };

struct read_log {
	_Atomic double last_read_at; /* by clock_now() */
	atomic_size_t count;
	struct block_read reads[READ_LOG_MAX];
};

static inline struct trace trace_of(const struct read_log *log)
{
	return (struct trace){ log->reads, log->count };
}

/* Orders by inode, and then by place. This is for qsort and tsearch. */
static inline int compare_reads(const void *a, const void *b)
{
	const struct block_read *left = a, *right = b;

	if (left->inode != right->inode)
		return left->inode < right->inode ? -1 : 1;
	return (left->where > right->where) - (left->where < right->where);
}
