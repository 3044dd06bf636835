/* --detach: a job that goes on without the terminal or the login that started it. */
#pragma once

#include "launcher/planning/planner.h"

/* First of all: a descriptor that the caller waits on, such as a pipe, must not stay open in the
 * job. */
void detach_prepare(void);
/*
 * Forks, and returns 0 in the process that is to run the job. The caller's own ends when the
 * command has started, or with the status and the words of its failure.
 */
int detach_fork(const struct planner *planner, struct error *err);
