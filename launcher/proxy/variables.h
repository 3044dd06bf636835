/*
 * The environment of a scheduler's command, and so of a job that it queues. That is the host's,
 * with what the user has set or unset for the job and in it. What the image or berth set is left
 * out.
 */
#pragma once

#include "launcher/proxy/caller.h"

/*
 * Changes this process's environment. at_start has the variables that the job's command began with.
 * The variables that are named in exported are passed on wherever they came from.
 */
void variables_adopt(const struct caller *caller, const struct words *at_start,
		     const struct words *exported);
