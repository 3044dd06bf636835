/* The road from a request to a job that has ended, for every command that starts one. */
#pragma once

#include "launcher/planning/planner.h"

/* Takes IMAGE [COMMAND...] into the planner's request, and finds the user and the config. */
int launch_begin(struct planner *planner, const struct words *operands, struct error *err);
/* Fetches the image if need be. */
int launch_plan(struct planner *planner, struct error *err);
/* Plans again, without what the host refuses. After a failure the scratch is released. */
int launch_job(struct planner *planner, struct scratch *scratch, struct outcome *outcome,
	       struct error *err);
