/* The side of berth submit --resume that runs on the node: attempts, their log, and requeueing. */
#pragma once

#include "launcher/planning/planner.h"

/* Sends the output to the job's one log. Sets the number of the attempt. */
int resuming_begin(struct submitted_job *submitted, const struct allocation *allocation,
		   struct error *err);
/*
 * Queues the job again if its ending calls for that, and then returns the id of the next attempt.
 * In a pod it does so through the exit status.
 */
const char *resuming_finish(const struct planned_job *job, struct outcome *outcome);
