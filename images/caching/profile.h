/*
 * An image's read profile holds the traces of a few of its jobs. It is kept in a library, and is
 * only a hint: any bytes in it are harmless. berth-images(7) has the format.
 */
#pragma once

#include "images/caching/inode_set.h"
#include "images/caching/read_log.h"

enum { PROFILE_TRACES_MAX = 8, PROFILE_READS_MAX = 1 << 14 /* in each trace */ };

struct profile {
	struct trace traces[PROFILE_TRACES_MAX]; /* newest first */
	size_t count;
	time_t written;
	void *data;
};

/*
 * Reads the newest profile in the libraries. It has no trace if there is no valid one. hash is the
 * image's, from squashfs_profile_key().
 */
struct profile profile_read(const struct words *libraries, uint64_t hash);
void profile_free(struct profile *profile);

bool profile_exists(const char *library, uint64_t hash);
void profile_remove(const char *library, uint64_t hash);

/* Returns whether a profile that did not foresee this many of a job's reads should get them. */
bool profile_lacks_much(size_t unforeseen, size_t reads);
/*
 * Adds a job's trace in the first library that can be written to. It does nothing if the profile
 * foresees those reads by now, or if another job is writing it.
 */
void profile_add(const struct words *libraries, uint64_t hash, struct trace trace,
		 const struct inode_set *hot);
