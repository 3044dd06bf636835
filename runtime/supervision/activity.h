/* Tells processes that are still working from those that only wait, by sampling them. */
#pragma once

#include "runtime/host/processes.h"

struct work {
	double cpu_seconds, read_bytes, written_bytes;
};

struct activity {
	double worked_at; /* by clock_now: when they last did anything to speak of */

	double sampled_at;
	bool was_runnable;
	struct work total, since_worked;
	/* Sums in which the last few seconds weigh most. */
	struct work recent;
	double recent_seconds, recent_runnable_seconds;
};

/* Start with a zeroed activity, and call this about ten times a second. */
void activity_sample(struct activity *self, const struct processes *all);
/* Whether they have lately worked much harder than a monitor or a server that polls does. */
bool activity_is_heavy(const struct activity *activity);
