/*
 * Before and after the job, berth itself may hang on a file server that the job needs. A thread
 * then names the server, and ends berth at the time limit, on TERM, or when its patience is over.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct stall_policy {
	struct words paths;
	double deadline; /* by clock_now; or 0 */
	double patience_seconds;
	bool was_told_to_end;
	/* Called in a thread of its own, and not awaited for long. */
	void (*on_abort)(int status, const struct error *reason, void *context);
	void *context;
};

/* It starts out zeroed, and has to last as long as its thread. */
struct stall_watch {
	struct stall_policy policy;
	bool is_running;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t stopped;
	clockid_t clock; /* the CPU time of the thread that is watched */
};

/* If it is running already, this replaces its policy. */
void stall_watch_start(struct stall_watch *watch, const struct stall_policy *policy);
/* Before a fork whose child goes on as berth or as the job. */
void stall_watch_stop(struct stall_watch *watch);
