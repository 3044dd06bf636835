#include "images/caching/follower.h"

#include <stdlib.h>
#include <sys/param.h>

/* Threads and the kernel's read-ahead reorder a job's reads by less than this. */
enum { NEAR = 128 };
/* The look-ahead, in reads, is this many times the confidence. A read is about 40 kB. */
enum { LOOK_AHEAD_FACTOR = 4, LOOK_AHEAD_MAX = 1024 };
/* What a read that the job skips takes from the confidence, and what a stray read leaves of it. */
#define COST_OF_SKIP 0.5
#define LEFT_AFTER_STRAY 0.85

static int compare_pointed(const void *a, const void *b)
{
	return compare_reads(*(const void *const *)a, *(const void *const *)b);
}

struct follower follower_new(struct trace trace, const struct inode_set *hot)
{
	struct follower self = {
		.reads = allocate(trace.count * sizeof *self.reads),
		.sorted = allocate(trace.count * sizeof(const struct block_read *)),
	};

	for (size_t i = 0; i < trace.count; i++) {
		if (inode_set_find(hot, trace.reads[i].inode) >= 0)
			continue;
		self.reads[self.count] = trace.reads[i];
		self.sorted[self.count] = &self.reads[self.count];
		self.count++;
	}
	qsort(self.sorted, self.count, sizeof(const struct block_read *), compare_pointed);
	return self;
}

void follower_free(struct follower *follower)
{
	free(follower->reads);
	free(follower->sorted);
}

long follower_find(const struct follower *follower, const struct block_read *read)
{
	const struct block_read **found =
		bsearch(&read, follower->sorted, follower->count, sizeof(const struct block_read *),
			compare_pointed);

	return found ? *found - follower->reads : -1;
}

bool follower_is_near(const struct follower *follower, long index)
{
	return index >= 0 && labs(index - (long)follower->next) <= NEAR;
}

bool follower_advance(struct follower *follower, const struct block_read *read)
{
	long found = follower_find(follower, read);
	size_t index = (size_t)found;

	if (!follower_is_near(follower, found)) {
		follower->confidence *= LEFT_AFTER_STRAY;
		follower->next = found >= 0 ? index + 1 : follower->next;
		return false;
	}

	size_t skipped = index - MIN(index, follower->next);
	double confidence = follower->confidence + 1 - COST_OF_SKIP * (double)skipped;

	follower->confidence = MIN(MAX(confidence, 0), LOOK_AHEAD_MAX);
	follower->next = MAX(follower->next, index + 1);
	return true;
}

size_t follower_horizon(const struct follower *follower)
{
	size_t ahead = MIN((size_t)(LOOK_AHEAD_FACTOR * follower->confidence), LOOK_AHEAD_MAX);

	return MIN(follower->next + ahead, follower->count);
}
