/* Reads and decompresses blocks of the image ahead of a job that follows a trace of the profile. */
#pragma once

#include "images/caching/profile.h"
#include "images/mount/volumes.h"

void prefetch_init(const struct volume *image);
/* Fetches the image's directories and inodes, unless they are large. */
void prefetch_tables(void);
/* Starts to follow the profile's traces. */
void prefetch_follow(const struct profile *profile, const struct inode_set *hot, pid_t container);
/*
 * Records a read that the kernel has asked for, unless it is a preloaded one. The job's reads of
 * preloaded blocks never arrive, so those are recorded when it reads a block beside them.
 */
void prefetch_record(const struct block_read *read);
/* Takes the reads that the log has gained. Returns how many in all were not foreseen. */
size_t prefetch_advance(void);
