/*
 * Counts the kernel's OOM kills. The kernel counts them per cgroup and does not name the victim, so
 * a kill is certainly the job's only if no neighbour (another process) has run in that cgroup.
 */
#pragma once

#include "runtime/host/processes.h"

struct oom_counter {
	const char *cgroup; /* the cgroup whose count is read, or NULL */
	unsigned earlier_kills;
	pid_t first_parent;
	bool has_checked, has_neighbours;
	/*
	 * At the last check, the faults of the children that our ancestors in the cgroup had
	 * reaped.
	 */
	uint64_t reaped_faults;
};

/* Starts counting the kills in the cgroup, which may be NULL. */
struct oom_counter oom_counter_start(const char *cgroup);
/* Call this periodically. helpers are berth's own children outside the job. */
void oom_counter_check_neighbours(struct oom_counter *counter, const struct job_scope *job,
				  const struct processes *helpers);
unsigned oom_counter_kills(const struct oom_counter *counter);
