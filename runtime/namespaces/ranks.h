/*
 * The ranks of a step on one node share a user namespace, because MPI needs that to copy directly
 * between them. Ranks whose plans give the same root also share that root and its scratch. Each
 * rank's berth stays outside and holds descriptors of all of these. The first rank creates them and
 * the last rank cleans up. For a job without other ranks, these functions do nothing.
 */
#pragma once

#include "runtime/base/locked_dir.h"
#include "runtime/limits/watchdog.h"
#include "runtime/namespaces/namespaces.h"

struct ranks {
	struct locked_dir place;
	int registry;
	const char *user_name, *root_name;
	/* At first the namespaces that this rank can join, and later those that it is in. */
	struct namespaces namespaces;
	int scratch;		       /* the scratch of the root that this rank can join, or -1 */
	struct memory_sample *samples; /* one for each rank, or NULL */
};

/* Finds what this rank can join. Other ranks then block until ranks_publish or ranks_leave. */
void ranks_join(const struct plan *plan, struct ranks *ranks);
/* Offers ranks->namespaces and the scratch to the ranks that start later. */
void ranks_publish(struct ranks *ranks, int scratch);
/* Returns whether this was the last rank in its root. */
bool ranks_leave(struct ranks *ranks);

static inline bool ranks_joins_root(const struct ranks *ranks)
{
	return ranks->scratch >= 0;
}
