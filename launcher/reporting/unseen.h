/* After a failure: what of the host's the job may have counted on, and did not get. */
#pragma once

#include "launcher/planning/planner.h"

/* Looks at the job's variables and at links in the working directory, and gives each --bind. */
void unseen_suggest_binds(const struct planned_job *job);
