/* Measures what a running job uses, from /proc. This needs no cgroup. */
#pragma once

#include <stdint.h>

#include "runtime/state/job_state.h"

struct consumption {
	double cpu_seconds;
	uint64_t memory_bytes;
	/* What the processes that still run, and those that they reaped, moved to and from storage.
	 */
	uint64_t read_bytes, written_bytes;
	size_t processes;
};

struct consumption consumption_of(const struct job_state *job);
