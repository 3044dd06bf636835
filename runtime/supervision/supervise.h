/*
 * Waits for a command and every process that it leaves behind, forwards signals, and enforces the
 * time and memory limits. Both berth and the init of a PID namespace use this.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "runtime/host/processes.h"
#include "runtime/limits/watchdog.h"
#include "runtime/plan/outcome.h"
#include "runtime/supervision/listener.h"

/*
 * Asks the scheduler when the job ends, because its time limit may have been raised. The answer is
 * in Unix time, or 0 for never.
 */
struct deadline_source {
	double (*ask)(void *context);
	void *context;
};

/* Work to repeat while the job runs. run returns when the task is next due, by clock_now. */
struct periodic_task {
	double (*run)(void *context);
	void *context;
	double due;
};

struct supervision {
	struct job_scope job;
	/* Children that are not part of the job. server is set to 0 once it is reaped. */
	pid_t server, guard;
	bool hangs_up; /* send SIGHUP instead of SIGTERM, which an interactive shell ignores */
	double seconds, grace_seconds;
	double deadline; /* Unix time, or 0 */
	struct deadline_source deadline_source;
	struct watchdog *watchdog; /* or NULL */
	struct listener *listener; /* or NULL */
	struct LIST_OF(struct periodic_task) tasks;

	/* supervise fills in the remaining fields. */
	int status; /* the command's status, as from waitpid */
	bool out_of_time, out_of_memory, server_died;
	int emulator_status; /* it is 0 if every emulator has ended well */
	struct leftovers leftovers;
	/* How long before the deadline SIGTERM was sent. It is negative if none was sent. */
	double warning_seconds;
	bool was_terminated; /* a SIGTERM came from outside */
	struct rusage usage; /* times and blocks are sums, and ru_maxrss is the largest */
};

/* Call this before forking the command. Returns the signal mask that the command should get. */
sigset_t supervise_block_signals(void);
void supervise(struct supervision *watch);
