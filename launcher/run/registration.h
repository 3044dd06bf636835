/* Makes a job known to berth ps, from before its image is fetched. */
#pragma once

#include "launcher/planning/planner.h"
#include "launcher/request/request.h"
#include "launcher/schedulers/allocation.h"

/* Gives the job an id and a job state, unless it is a dry run. Fails if its name is in use. */
int registration_begin(const struct request *request, const struct allocation *allocation,
		       const char **job_id, int *job_state, struct error *err);
/* Adds what is known once the job has been planned. */
void registration_complete(const struct planned_job *job);
