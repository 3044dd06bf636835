/* An instance is a detached job with a name. */
#pragma once

#include "launcher/apptainer/flags.h"
#include "runtime/state/job_state.h"

/* Finds the instances that match the first operand, or all of them if there is none. */
int instances_find(const struct invocation *invocation, struct job_states *found,
		   struct error *err);
