/*
 * The ranks of a step on one node share a user namespace, without which MPI cannot copy straight
 * between them. Those whose plans give the same root share that too, with its scratch. Each berth
 * stays outside and holds descriptors of all these; the first makes them and the last cleans up.
 * For a job that is alone, every call here does nothing.
 */
#pragma once

#include "runtime/base/locked_dir.h"
#include "runtime/limits/watchdog.h"
#include "runtime/namespaces/namespaces.h"

struct ranks {
	struct locked_dir place;
	int registry;
	const char *user_name, *root_name;
	struct namespaces namespaces; /* what there is to join, and later what this rank is in */
	int scratch;		      /* of the root that there is to join, or -1 */
	struct tally *tallies;	      /* one for each rank; or NULL */
};

/* Finds what there is to join. Other ranks then wait until ranks_settle or ranks_leave. */
void ranks_arrive(const struct plan *plan, struct ranks *ranks);
/* Offers ranks->namespaces and the scratch to those that come later. */
void ranks_settle(struct ranks *ranks, int scratch);
/* Returns whether this was the last in its root. */
bool ranks_leave(struct ranks *ranks);

static inline bool ranks_joins_root(const struct ranks *ranks)
{
	return ranks->scratch >= 0;
}
