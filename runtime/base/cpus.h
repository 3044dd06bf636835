/* The CPUs that this process may use. Under a scheduler these are fewer than the node has. */
#pragma once

#include <sched.h>

/* One cpu_set_t holds 1,024 CPUs, and the kernel refuses a set that is smaller than its own set. */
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
