/* Reading cgroups, v1 and v2. It must be done from the host's mount namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cgroup {
	const char *path; /* NULL if there is none */
	const char *top;  /* where its hierarchy is mounted */
	bool is_v2;
};

/* This process's own, for the two controllers that berth reads. */
void cgroup_find(struct cgroup *memory, struct cgroup *cpu);

/* The tightest of its own and its ancestors': Slurm sets none on a job's own. 0: none. */
double cgroup_memory_bytes(const struct cgroup *memory);
double cgroup_cpu_quota(const struct cgroup *cpu);
