/* Making a job known to berth ps, from before its image is fetched. */
#pragma once

#include "launcher/planning/planner.h"

/* Gives the planner its posting. Fails if the job's name is in use. */
int registration_begin(struct planner *planner, struct error *err);
/* What is known once it has been planned. */
void registration_complete(const struct planner *planner);
