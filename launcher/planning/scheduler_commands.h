/* Gives a job the scheduler's commands, as links to berth-proxy at the end of its PATH. */
#pragma once

#include "launcher/request/request.h"
#include "launcher/schedulers/allocation.h"

/* It adds nothing outside a scheduler, or to a job that is meant to be isolated. */
void plan_scheduler_commands(const struct request *request, const struct allocation *allocation,
			     struct plan *plan);
bool plan_has_scheduler_commands(const struct plan *plan);
bool plan_has_scheduler_command(const struct plan *plan, const char *name);
