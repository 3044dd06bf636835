/* Samples processes to distinguish those that still work from those that only wait. */
#pragma once

#include "runtime/host/processes.h"

struct work {
	double cpu_seconds, read_bytes, written_bytes;
};

struct activity {
	double worked_at; /* when the processes last did significant work, by clock_now */

	double sampled_at;
	bool was_runnable;
	struct work total, since_worked;
	/* Decaying sums, in which the last few seconds weigh most. */
	struct work recent;
	double recent_seconds, recent_runnable_seconds;
};

/* Start with a zeroed activity, and call this about ten times a second. */
void activity_sample(struct activity *self, const struct processes *all);
/* Returns whether the processes recently worked much harder than a polling monitor or server. */
bool activity_is_heavy(const struct activity *activity);
