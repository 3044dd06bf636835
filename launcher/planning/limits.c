/* The allocation, tightened by the flags. */
#include "launcher/planning/planner.h"

#include "runtime/base/cpus.h"
#include "runtime/base/units.h"

#define DEFAULT_GRACE_SECONDS 30

static int plan_cpus(struct planner *planner, struct error *err)
{
	const struct allocation *allocation = &planner->allocation;
	struct limit *cpus = &planner->plan.limits.cpus;
	unsigned wanted = planner->request.cpus, usable = cpus_count();

	*cpus = allocation->cpus;
	if (cpus->value > usable)
		cpus->value = usable;
	if (wanted > usable || (cpus->value > 0 && wanted > cpus->value))
		return fail(err,
			    "--cpus %u is more than the %.0f of %s; ask for fewer, or for a larger "
			    "allocation",
			    wanted, cpus->value > 0 ? cpus->value : usable,
			    cpus->value > 0 ? cpus->origin : "this node that berth may use");
	if (wanted)
		*cpus = (struct limit){ wanted, "--cpus" };
	/* Ranks get CPUs apart. Other jobs start where the kernel has put them, not all on the
	 * first. */
	planner->plan.limits.first_cpu = allocation->local_rank >= 0
						 ? (unsigned)(allocation->local_rank * cpus->value)
						 : (unsigned)sched_getcpu();
	return 0;
}

int plan_limits(struct planner *planner, struct error *err)
{
	const struct request *request = &planner->request;
	const struct limit *allotted = &planner->allocation.memory_bytes;
	struct plan *plan = &planner->plan;

	if (allotted->value > 0 && (double)request->memory_bytes > allotted->value)
		return fail(err, "--memory %s is more than the %s of %s; %s",
			    human_size(request->memory_bytes).text,
			    human_size((uint64_t)allotted->value).text, allotted->origin,
			    planner->allocation.more_memory);
	if (request->seconds == 0)
		return fail(err, "--time must be more than 0; leave it out for no limit");
	plan->limits.memory_bytes =
		request->memory_bytes ? (struct limit){ (double)request->memory_bytes, "--memory" }
				      : *allotted;
	if (request->seconds > 0)
		plan->limits.seconds = (struct limit){ request->seconds, "--time" };
	plan->limits.grace_seconds =
		request->grace_seconds < 0 ? (struct limit){ DEFAULT_GRACE_SECONDS, "the default" }
					   : (struct limit){ request->grace_seconds, "--grace" };
	return plan_cpus(planner, err);
}
