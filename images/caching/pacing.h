/* Keeps a process that fills the cache out of a running job's way. It must have only one thread. */
#pragma once

#include <stddef.h>

#include "images/caching/read_log.h"

/* Lowers this process's priorities. Until this is called, the other functions do nothing. */
void pacing_begin(const struct read_log *job);
/* Call this often. It waits while the job reads its image or needs the CPU. */
void pacing_yield(void);
/*
 * Call this after writing to a file. It writes the pages out and drops them, because they count
 * towards the memory of the job's cgroup. Failure is in errno.
 */
int pacing_write_behind(int fd, size_t bytes);
int pacing_flush(void);
