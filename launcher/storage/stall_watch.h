/* Ends berth if it hangs on a file server before or after the job. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

struct stall_policy {
	struct words paths;
	double deadline; /* on the clock of clock_now; or 0 */
	double timeout_seconds;
	bool was_terminated;
	/* This is called in a thread of its own, which is waited for only briefly. */
	void (*on_abort)(int status, const struct error *reason, void *context);
	void *context;
};

/* A thread names the dead server, and ends berth at the deadline, on TERM, or after
 * timeout_seconds. The struct starts out zeroed, and must outlive the thread. */
struct stall_watch {
	struct stall_policy policy;
	bool is_running;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t stopped;
	clockid_t clock; /* the CPU time of the thread that is watched */
};

/* If the watch is already running, this replaces its policy. */
void stall_watch_start(struct stall_watch *watch, const struct stall_policy *policy);
/* Call this before a fork whose child goes on as berth or as the job. */
void stall_watch_stop(struct stall_watch *watch);
