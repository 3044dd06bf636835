/* Follows a job's reads along an earlier job's trace, and says how far ahead it pays to read. */
#pragma once

#include "images/caching/inode_set.h"
#include "images/caching/read_log.h"

struct follower {
	struct block_read *reads;
	size_t count;
	const struct block_read **sorted;
	size_t next; /* the read that the job is expected to make */
	/* Roughly how many reads the job has made in the trace's order since it strayed. */
	double confidence;
};

/* The follower leaves out the reads of the hot files, because the job will not make them. */
struct follower follower_new(struct trace trace, const struct inode_set *hot);
void follower_free(struct follower *follower);

/* Returns the read's index in the trace, or -1. */
long follower_find(const struct follower *follower, const struct block_read *read);
bool follower_is_near(const struct follower *follower, long index);
/* Moves along, and returns whether the read was near the expected place. */
bool follower_advance(struct follower *follower, const struct block_read *read);
/* Returns the index up to which the trace should be read ahead. */
size_t follower_horizon(const struct follower *follower);
