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

/* Keeps only the wanted number of the allowed CPUs, from the one with this index on. */
static inline int cpus_restrict(unsigned wanted, unsigned first)
{
	struct cpus cpus;
	unsigned have = cpus_allowed(&cpus), seen = 0;

	if (wanted >= have)
		return 0;
	for (size_t cpu = 0; seen < have; cpu++) {
		if (!CPU_ISSET_S(cpu, sizeof cpus, cpus.sets))
			continue;
		if ((seen++ + have - first % have) % have >= wanted)
			CPU_CLR_S(cpu, sizeof cpus, cpus.sets);
	}
	return sched_setaffinity(0, sizeof cpus, cpus.sets);
}
