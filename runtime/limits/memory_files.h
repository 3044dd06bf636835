/* The memory that a job holds as files, which no process has to map. */
#pragma once

#include <time.h>

#include "runtime/base/memory.h"
#include "runtime/host/processes.h"

struct descriptors LIST_OF(int);

/* Where such files can be, beside the memfds and the files in /dev/shm that a process has open. */
struct memory_places {
	struct descriptors mounts; /* each tmpfs that berth has mounted for the job */
	int scratch;		   /* it counts if it is on a tmpfs */
	time_t job_started;	   /* a file that has not changed since then is another job's */
};

struct memory_file {
	dev_t device;
	ino_t inode; /* 0: all of that file system */
	uint64_t bytes;
};

struct memory_files {
	struct memory_file *items; /* each file once */
	size_t count;
	uint64_t bytes;
};

struct memory_files memory_files_find(const struct memory_places *places,
				      const struct processes *all);
/* Adds one, and memory_files_settle then drops repeats and adds the sizes up. */
void memory_files_add(struct memory_files *files, struct memory_file file);
void memory_files_settle(struct memory_files *files);
bool memory_files_contain(const struct memory_files *files, dev_t device, ino_t inode);
void memory_files_free(struct memory_files *files);
