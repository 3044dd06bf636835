#include "launcher/planning/limits.h"

#include <sys/param.h>

#include "runtime/base/clock.h"
#include "runtime/base/cpus.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/limits/delegation.h"

#define DEFAULT_GRACE_SECONDS 30

static int plan_cpus(const struct limit_options *asked, const struct allocation *allocation,
		     const struct config *config, struct limits *limits, struct error *err)
{
	const struct step *step = &allocation->step;
	struct limit *cpus = &limits->cpus;
	unsigned wanted = asked->cpus, usable = cpus_count();

	*cpus = allocation->cpus;
	if (cpus->value >= usable)
		*cpus = (struct limit){ usable, cpus->origin, BY_SCHEDULER };
	else if (cpus->enforcer == BY_AFFINITY && step->name && !allocation->cpus_are_per_rank)
		cpus->enforcer = BY_NOBODY; /* it is not known which CPUs are this rank's */
	if (wanted > usable || (cpus->value > 0 && wanted > cpus->value))
		return fail(err,
			    "--cpus %u is more than the %.0f of %s; ask for fewer, or for a larger "
			    "allocation",
			    wanted, cpus->value > 0 ? cpus->value : usable,
			    cpus->value > 0 ? origin_text(cpus->origin)
					    : "this node that berth may use");
	if (wanted)
		*cpus = (struct limit){ wanted, origin_of(ORIGIN_OPTION, "--cpus"), BY_AFFINITY };
	else if (!allocation->scheduler && cpus->value == 0 && config->default_cpus)
		*cpus = (struct limit){ MIN(config->default_cpus, usable),
					origin_of(ORIGIN_CONFIG_KEY, "default_cpus"), BY_AFFINITY };
	/* The ranks of a step get disjoint CPUs. The first CPU varies, so that steps and single
	 * jobs do not all start at CPU 0. */
	limits->first_cpu = step->name ? (unsigned)(text_hash(step->name, 0) % usable) +
						 step->rank * (unsigned)cpus->value
				       : (unsigned)sched_getcpu();
	return 0;
}

static int plan_memory(const struct limit_options *asked, const struct allocation *allocation,
		       const struct config *config, struct limits *limits, struct error *err)
{
	const struct limit *allotted = &allocation->memory_bytes;
	double wanted = (double)asked->memory_bytes;

	if (allotted->value > 0 && wanted > allotted->value)
		return fail(err, "--memory %s is more than the %s of %s; %s",
			    human_size((uint64_t)wanted).text,
			    human_size((uint64_t)allotted->value).text,
			    origin_text(allotted->origin), allocation->more_memory);

	bool tightens = wanted > 0 && wanted != allotted->value;

	limits->cgroup = allocation->cgroup.path;
	limits->memory_bytes =
		tightens ? (struct limit){ wanted, origin_of(ORIGIN_OPTION, "--memory"),
					   BY_WATCHDOG }
			 : *allotted;
	if (!allocation->scheduler && limits->memory_bytes.value == 0 && config->default_memory) {
		limits->memory_bytes =
			(struct limit){ (double)config->default_memory,
					origin_of(ORIGIN_CONFIG_KEY, "default_memory"),
					BY_WATCHDOG };
		tightens = true;
	}
	limits->memory_is_shared =
		!tightens && allocation->step.name && !allocation->memory_may_be_per_rank;
	if (limits->memory_bytes.value > 0 && limits->memory_bytes.enforcer == BY_WATCHDOG &&
	    !limits->memory_is_shared && config->make_cgroups &&
	    delegation_is_offered(&allocation->cgroup))
		limits->memory_bytes.enforcer = BY_CGROUP;
	return 0;
}

static int plan_time(const struct limit_options *asked, const struct allocation *allocation,
		     const struct config *config, struct limits *limits, struct error *err)
{
	const struct limit *allotted = &allocation->seconds, *deadline = &allocation->deadline;
	double left = deadline->value - clock_unix();

	if (asked->time.is_given && asked->time.seconds == 0)
		return fail(err, "--time must be more than 0; leave it out for no limit");
	if (allotted->value > 0 && asked->time.seconds > allotted->value)
		return fail(err, "--time %s is more than the %s of %s; %s",
			    human_duration(asked->time.seconds).text,
			    human_duration(allotted->value).text, origin_text(allotted->origin),
			    allocation->more_time);
	if (deadline->value > 0 && asked->time.seconds > left)
		say("--time %s is more than the %s that are left of %s, which will end the job "
		    "first",
		    human_duration(asked->time.seconds).text, human_duration(left).text,
		    origin_text(deadline->origin));
	limits->seconds =
		asked->time.seconds > 0
			? (struct limit){ asked->time.seconds, origin_of(ORIGIN_OPTION, "--time"),
					  BY_WATCHDOG }
			: *allotted;
	if (!allocation->scheduler && limits->seconds.value == 0 && config->default_time > 0)
		limits->seconds =
			(struct limit){ config->default_time,
					origin_of(ORIGIN_CONFIG_KEY, "default_time"), BY_WATCHDOG };
	limits->deadline = *deadline;
	limits->grace_seconds =
		asked->grace.is_given
			? (struct limit){ asked->grace.seconds, origin_of(ORIGIN_OPTION, "--grace"),
					  BY_WATCHDOG }
		: config->default_grace > 0
			? (struct limit){ config->default_grace,
					  origin_of(ORIGIN_CONFIG_KEY, "default_grace"),
					  BY_WATCHDOG }
			: (struct limit){ DEFAULT_GRACE_SECONDS,
					  origin_of(ORIGIN_FEATURE, "the default"), BY_WATCHDOG };
	return 0;
}

int plan_limits(const struct limit_options *asked, const struct allocation *allocation,
		const struct config *config, struct limits *limits, struct error *err)
{
	return plan_memory(asked, allocation, config, limits, err) < 0 ||
			       plan_time(asked, allocation, config, limits, err) < 0
		       ? -1
		       : plan_cpus(asked, allocation, config, limits, err);
}
