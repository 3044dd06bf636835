#include "runtime/limits/affinity.h"

#include "runtime/base/cpus.h"

int affinity_apply(const struct plan *plan, struct error *err)
{
	unsigned wanted = (unsigned)plan->limits.cpus.value, seen = 0;
	struct cpus cpus;

	if (plan->limits.cpus.enforcer != BY_AFFINITY)
		return 0;

	unsigned have = cpus_allowed(&cpus);

	if (wanted >= have)
		return 0;
	for (size_t cpu = 0; seen < have; cpu++) {
		if (!CPU_ISSET_S(cpu, sizeof cpus, cpus.sets))
			continue;
		if ((seen++ + have - plan->limits.first_cpu % have) % have >= wanted)
			CPU_CLR_S(cpu, sizeof cpus, cpus.sets);
	}
	if (sched_setaffinity(0, sizeof cpus, cpus.sets) < 0)
		return fail_errno(err, "hold the job to %u CPUs", wanted);
	return 0;
}
