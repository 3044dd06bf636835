/* Finds the memory that a job holds in files, which no process needs to have mapped. */
#pragma once

#include <time.h>

#include "runtime/base/memory.h"
#include "runtime/host/processes.h"

struct descriptors LIST_OF(int);

/* Where to look for such files, in addition to open memfds and open files in /dev/shm. */
struct memory_places {
	struct descriptors mounts; /* each tmpfs that berth has mounted for the job */
	int scratch;		   /* counts only if it is on a tmpfs */
	time_t job_started;	   /* a file that is older than this belongs to another job */
};

struct memory_file {
	dev_t device;
	ino_t inode; /* 0: the whole file system */
	uint64_t bytes;
};

struct memory_files {
	struct memory_file *items; /* without duplicates */
	size_t count;
	uint64_t bytes;
};

struct memory_files memory_files_find(const struct memory_places *places,
				      const struct processes *all);
/* After adding files, call memory_files_total to drop duplicates and add up the sizes. */
void memory_files_add(struct memory_files *files, struct memory_file file);
void memory_files_total(struct memory_files *files);
bool memory_files_contain(const struct memory_files *files, dev_t device, ino_t inode);
void memory_files_free(struct memory_files *files);
