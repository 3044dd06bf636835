/* Measures what a running job uses, from /proc. This needs no cgroup. */
#pragma once

#include <stdint.h>

#include "runtime/state/job_state.h"

struct consumption {
	double cpu_seconds;
	uint64_t memory_bytes;
	/* The traffic to and from storage of the live processes and of those they reaped. */
	uint64_t read_bytes, written_bytes;
	size_t processes;
};

struct consumption consumption_of(const struct job_state *job);
