/* The CPUs that this process may use, which under a scheduler are fewer than the node's. */
#pragma once

#include <sched.h>

/* One cpu_set_t holds 1,024, and the kernel refuses a set smaller than its own. */
struct cpus {
	cpu_set_t sets[8];
};

static inline unsigned cpus_allowed(struct cpus *cpus)
{
	if (sched_getaffinity(0, sizeof *cpus, cpus->sets) < 0)
		return 1;
	return (unsigned)CPU_COUNT_S(sizeof *cpus, cpus->sets);
}

static inline unsigned cpus_count(void)
{
	struct cpus cpus;

	return cpus_allowed(&cpus);
}
