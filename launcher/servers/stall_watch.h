/*
 * Before and after the job, berth itself may hang on a file server that the job needs. A thread
 * then names the server, and ends berth at the time limit, on TERM, or when its patience is over.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* It has to last as long as the process. Change the fields above lock only while it is paused. */
struct stall_watch {
	struct words paths;
	double deadline; /* by clock_now; or 0 */
	double patience_seconds;
	bool was_told_to_end;
	/* Called in a thread of its own, and not awaited for long. */
	void (*last_words)(int status, const struct error *reason, void *context);
	void *context;

	pthread_mutex_t lock;
	pid_t process;
	clockid_t clock; /* the CPU time of the thread that is watched */
};

/* It starts out paused. */
void stall_watch_resume(struct stall_watch *watch);
/* Before a fork whose child goes on as berth or as the job. */
void stall_watch_pause(struct stall_watch *watch);
