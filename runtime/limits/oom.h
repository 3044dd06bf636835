/*
 * The kernel's kills for memory. It counts them for a cgroup and does not say whom it killed, so
 * a kill is known to be the job's only if nothing else has run in that cgroup.
 */
#pragma once

#include "runtime/host/processes.h"

struct oom_counter {
	const char *cgroup; /* the one whose count is read; NULL if there is none */
	unsigned earlier_kills;
	pid_t first_parent;
	bool has_looked, has_neighbours;
	uint64_t reaped_faults; /* at the last look, of children of our ancestors in the cgroup */
};

/* For processes in that cgroup, which may be NULL. */
struct oom_counter oom_counter_start(const char *cgroup);
/* Call now and then. helpers are berth's own children outside the job. */
void oom_counter_look_for_neighbours(struct oom_counter *counter, const struct job_scope *job,
				     const struct processes *helpers);
unsigned oom_counter_kills(const struct oom_counter *counter);
