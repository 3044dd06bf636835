/*
 * Bounds on the anonymous and shared memory that a job's processes map, with each page counted
 * once. The exact figure takes a walk of every page table, which can last for seconds. So it is
 * counted seldom and in steps, and cheap samples keep both bounds true in between.
 */
#pragma once

#include "runtime/limits/memory_files.h"

struct mapped {
	uint64_t anonymous, shared;
};

struct footprint {
	struct mapped at_least;
	uint64_t at_most;
	uint64_t resident_sum; /* it has each page as often as it is mapped */
	bool is_counting;
	/* As of the last count: the shared memory that is not part of the files given to it. */
	uint64_t shared_beside_files;

	struct member *members; /* by pid */
	size_t count;
	double list_due, list_seconds;
	pid_t newest_pids[2];  /* on the node, at the last sample and the one before */
	uint64_t ceiling;      /* the last count, and all that may have been added since it began */
	uint64_t next_ceiling; /* the same for the count that is under way */
	bool shares_are_fresh; /* a count has read processes since the last sample */
};

void footprint_sample(struct footprint *self, const struct job_scope *job);
/* Begins the exact count, or goes on with it, for about that long. Sample before the next call. */
void footprint_count(struct footprint *self, const struct memory_files *files, double seconds);
/* For memory that became the processes' without a fault, as when a mapped file is closed. */
void footprint_allow_for(struct footprint *self, uint64_t bytes);
struct processes footprint_processes(const struct footprint *self);
void footprint_free(struct footprint *self);

/* One process's share, counted now. */
uint64_t footprint_of_process(pid_t pid);
