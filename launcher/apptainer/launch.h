/* Starts an action's job, and ends as Apptainer would. */
#pragma once

#include "launcher/apptainer/action.h"
#include "launcher/request/request.h"

/* Returns the exit status. */
int action_launch(const struct action *action, const struct request *request);
