/* Reads cgroups, v1 and v2. Call these functions in the host's mount namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cgroup {
	const char *path; /* NULL if there is none */
	const char *top;  /* where its hierarchy is mounted */
	bool is_v2;
};

/* Finds this process's cgroups for the two controllers that berth reads. */
void cgroup_find(struct cgroup *memory, struct cgroup *cpu);

/*
 * Return the tightest limit of the cgroup and its ancestors, or 0 if there is none. Slurm sets the
 * limit on an ancestor of the job's cgroup.
 */
double cgroup_memory_bytes(const struct cgroup *memory);
double cgroup_cpu_quota(const struct cgroup *cpu);
