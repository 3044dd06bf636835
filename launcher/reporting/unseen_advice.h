/* After a failure, names host paths and variables that the job may have needed but did not get. */
#pragma once

#include "launcher/planning/planner.h"

/* Checks the job's variables, its scripts and the working directory's links, and prints advice. */
void unseen_advice_print(const struct planned_job *job);
