/*
 * Enforces a job's memory limit by sampling, where no cgroup does. The watchdog kills only when a
 * lower bound exceeds the limit, and spends time on exact counts only when an upper bound does.
 */
#pragma once

#include <stdatomic.h>

#include "runtime/limits/footprint.h"

enum { SAMPLE_FILES_MAX = 8 };

/* One watchdog's last sample. Ranks that share a limit keep their samples in shared memory. */
struct memory_sample {
	_Atomic uint64_t anonymous, shared, mapped_at_most, file_bytes;
	/* The largest files are listed, so that a file that several ranks hold counts only once. */
	struct {
		_Atomic uint64_t device, inode, bytes;
	} files[SAMPLE_FILES_MAX];
	/* The sample expires at this Unix time, so that a killed rank stops counting. */
	_Atomic int64_t expires_at;
};

struct watchdog {
	uint64_t limit; /* 0: none */
	bool measure;	/* measure the peak even far below the limit */
	struct memory_sample *samples;
	unsigned own, count; /* the index of this rank's sample, and the number of samples */
	const struct memory_places *places;

	uint64_t peak;

	double due, count_due, search_due, over_since; /* by clock_now */
	double count_seconds;			       /* the CPU time that the last count took */
	struct footprint footprint;
	struct memory_files files;
	uint64_t file_bytes_at_count;
	/* The node's shared memory, and its growth since the last search for files. */
	uint64_t node_shared, node_shared_growth;
};

void watchdog_start(struct watchdog *self);
/* Call this at self->due. Returns whether the job has to be killed. */
bool watchdog_sample(struct watchdog *self, const struct job_scope *job);
/* Returns the memory that the job holds. A watchdog that is idle takes one sample for this. */
uint64_t watchdog_present_bytes(struct watchdog *self, const struct job_scope *job);
void watchdog_stop(struct watchdog *self);
