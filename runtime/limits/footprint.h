/*
 * Keeps bounds on the anonymous and shared memory that a job's processes map, counting each page
 * once. The exact figure needs a walk of every page table, which can take seconds. So the exact
 * count is rare and runs in steps, and cheap samples keep both bounds valid in between.
 */
#pragma once

#include "runtime/limits/memory_files.h"

struct mapped {
	uint64_t anonymous, shared;
};

struct footprint {
	struct mapped at_least;
	uint64_t at_most;
	uint64_t resident_sum; /* counts a page once for each process that maps it */
	bool is_counting;
	/* The shared memory that the last count found outside the files that it was given. */
	uint64_t shared_beside_files;

	struct member *members; /* sorted by pid */
	size_t count;
	double list_due, list_seconds;
	/* The node's newest pid at the last sample, and at the sample before. */
	pid_t newest_pids[2];
	/* The last count, plus all memory that may have been added since that count began. */
	uint64_t ceiling;
	uint64_t next_ceiling; /* the ceiling for the count in progress */
	bool shares_are_fresh; /* a count has read processes since the last sample */
};

void footprint_sample(struct footprint *self, const struct job_scope *job);
/* Begins or continues the exact count for about that many seconds. Sample before the next call. */
void footprint_count(struct footprint *self, const struct memory_files *files, double seconds);
/* Raises the upper bound for memory gained without a fault, as when a mapped file is closed. */
void footprint_allow_for(struct footprint *self, uint64_t bytes);
struct processes footprint_processes(const struct footprint *self);
void footprint_free(struct footprint *self);

/* Counts and returns one process's proportional share of memory. */
uint64_t footprint_of_process(pid_t pid);
