/* Finds out here, before the queue, what would stop the job at its start. */
#pragma once

#include "launcher/planning/planner.h"

/* Plans all that needs neither the image nor the node. The planner's request is changed for that.
 */
int preflight_plan(struct planner *planner, struct error *err);

struct preflight {
	int status;	    /* berth run's */
	struct needs needs; /* also of files that are in the image */
};

/* Starts the job in image, up to the exec of its command. Fills in result also on failure. */
int preflight_run(const struct planner *planner, const char *image, struct preflight *result,
		  struct error *err);
