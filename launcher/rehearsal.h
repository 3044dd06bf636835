/* Finds out here, before the queue, what would stop the job at its start. */
#pragma once

#include "launcher/planning/planner.h"

/* Plans all that needs neither the image nor the node. The planner's request is changed for that.
 */
int rehearsal_plan(struct planner *planner, struct error *err);
/* Starts the job in image, up to the exec of its command. On failure, *status is berth run's. */
int rehearsal_run(const struct planner *planner, const char *image, int *status, struct error *err);
