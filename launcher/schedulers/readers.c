#include "launcher/schedulers/readers.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "runtime/base/text.h"
#include "runtime/base/units.h"

enum { RANKS_ON_NODE_MAX = 1 << 16 };

int read_number(const char *name, unsigned *number, struct error *err)
{
	*number = 0;
	if (!getenv_filled(name) || parse_index(getenv_filled(name), number, err) == 0)
		return 0;
	error_prepend(err, "the scheduler's %s", name);
	return fail_advice(err, "do not set it by hand");
}

double read_resident_limit(void)
{
	struct rlimit resident;

	return getrlimit(RLIMIT_RSS, &resident) == 0 && resident.rlim_cur != RLIM_INFINITY
		       ? (double)resident.rlim_cur
		       : 0;
}

int read_step(const char *name, const char *rank_variable, unsigned ranks, struct step *step,
	      struct error *err)
{
	if (read_number(rank_variable, &step->rank, err) < 0)
		return -1;
	if (ranks > RANKS_ON_NODE_MAX)
		return fail(err, "the step has %u tasks on this node, and berth takes at most %d",
			    ranks, RANKS_ON_NODE_MAX);
	step->name = ranks > 1 ? name : NULL;
	step->ranks = MAX(ranks, step->rank + 1);
	return 0;
}
