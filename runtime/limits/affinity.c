#include "runtime/limits/affinity.h"

#include "runtime/base/cpus.h"

int affinity_apply(const struct plan *plan, struct error *err)
{
	unsigned wanted = (unsigned)plan->limits.cpus.value;

	if (plan->limits.cpus.enforcer == BY_AFFINITY &&
	    cpus_restrict(wanted, plan->limits.first_cpu) < 0)
		return fail_errno(err, "hold the job to %u CPUs", wanted);
	return 0;
}
