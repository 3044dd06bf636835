/* Implements --detach, which lets a job outlive the terminal and the login that started it. */
#pragma once

#include "launcher/planning/planner.h"

struct detached_job {
	const char *id, *name, *log;
	pid_t pid;
};

/* Call this first. A descriptor that the caller waits on, such as a pipe, must not stay open. */
void detach_prepare(void);
/*
 * Forks. In the process that is to run the job, detached->pid is 0. The parent returns once the
 * command has started; if it could not start, the parent prints why and exits with the status.
 */
int detach_fork(const struct planned_job *job, struct detached_job *detached, struct error *err);
