/*
 * Waits for a command and all that it leaves behind, passes signals on, and enforces time and
 * memory. berth does this, and so does the init of a PID namespace.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "runtime/limits/watchdog.h"

/* Asks the scheduler when the job ends, as its limit may have been raised. Unix time; 0: never. */
struct deadline_source {
	double (*ask)(void *context);
	void *context;
};

struct supervision {
	pid_t command;
	pid_t server;  /* a child that is no part of the job; set to 0 once it is reaped */
	bool hangs_up; /* an interactive shell ignores TERM, so it gets HUP in its place */
	double seconds, grace_seconds;
	double deadline; /* Unix time, or 0 */
	struct deadline_source deadline_source;
	struct watchdog watchdog;

	/* Results */
	int status; /* the command's, as from waitpid */
	bool out_of_time, out_of_memory, server_died, stragglers_killed;
	double warning_seconds; /* how long before the deadline it sent TERM; below 0 if it did not
				 */
	bool was_told_to_end;	/* by a TERM from outside */
	struct rusage usage;	/* times and blocks are sums, and ru_maxrss is the largest */
};

/* Call before the command is forked. Returns the mask that the command should get. */
sigset_t supervise_block_signals(void);
void supervise(struct supervision *watch);
