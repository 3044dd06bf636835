#include "launcher/schedulers/detect.h"

#include <sys/param.h>

#include "launcher/schedulers/readers.h"
#include "runtime/base/clock.h"

/* A site may allow a job more than it asked for, and Slurm never sets less than this. */
#define ALLOWANCE_FACTOR_MAX 2
#define SLURM_MEMORY_FLOOR (30.0 * MIB)

/* Takes over the cgroup's limits. A limit far above the job's request is ignored, because it is the
 * limit of all the node's jobs together. */
static void apply_cgroup_limits(struct allocation *allocation)
{
	const struct origin origin = { ORIGIN_ALLOCATION,
				       allocation->scheduler ? "the scheduler's cgroup"
							     : "the cgroup that berth runs in" };
	struct limit *memory = &allocation->memory_bytes, *cpus = &allocation->cpus;
	struct cgroup cpu;

	cgroup_find(&allocation->cgroup, &cpu);

	double bytes = cgroup_memory_bytes(&allocation->cgroup), quota = cgroup_cpu_quota(&cpu);
	unsigned whole_cpus = (unsigned)(quota + 0.999);

	if (bytes > 0 && (memory->value == 0 ||
			  bytes <= MAX(ALLOWANCE_FACTOR_MAX * memory->value, SLURM_MEMORY_FLOOR)))
		*memory = (struct limit){ bytes, memory->origin.kind ? memory->origin : origin,
					  BY_SCHEDULER };
	if (whole_cpus && allocation->scheduler && (cpus->value == 0 || whole_cpus <= cpus->value))
		*cpus = (struct limit){ whole_cpus, cpus->origin.kind ? cpus->origin : origin,
					BY_SCHEDULER };
}

static void forget_if_none(struct limit *limit)
{
	if (limit->value <= 0)
		*limit = (struct limit){ 0 };
}

int allocation_read(const char *cache, bool with_cgroup, struct allocation *allocation,
		    struct error *err)
{
	/* Slurm can set PBS's variables too, and either can run in a pod. */
	static allocation_reader *const schedulers[] = { slurm_read, pbs_read, pod_read };

	*allocation =
		(struct allocation){ .cache = cache,
				     .more_memory = "run it as a job of the cluster's scheduler" };
	if (mpi_read(allocation, err) < 0)
		return -1;
	array_each (reader, schedulers)
		if (!allocation->scheduler && (*reader)(allocation, err) < 0)
			return -1;
	if (allocation->scheduler || with_cgroup)
		apply_cgroup_limits(allocation);
	/* berth is running past the deadline, so the limit was raised or the site allows
	 * overruns. */
	if (allocation->deadline.value > 0 && allocation->deadline.value <= clock_unix() &&
	    allocation_ask_deadline(allocation) <= clock_unix())
		allocation->deadline.value = allocation->seconds.value = 0;
	forget_if_none(&allocation->memory_bytes);
	forget_if_none(&allocation->cpus);
	forget_if_none(&allocation->seconds);
	forget_if_none(&allocation->deadline);
	return 0;
}
