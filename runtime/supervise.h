/*
 * Waits for a command and all that it leaves behind, passes signals on, and enforces time and
 * memory. berth does this, and so does the init of a PID namespace.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/time.h>

struct supervision {
	pid_t command;
	pid_t server; /* a child that is no part of the job; set to 0 once it is reaped */
	double seconds, grace_seconds;
	uint64_t memory_bytes;
	bool measure_memory;

	/* Results */
	int status; /* the command's, as from waitpid */
	bool out_of_time, out_of_memory, server_died, stragglers_killed;
	uint64_t peak_memory_bytes;
	struct timeval user_time, system_time;
};

/* Call before the command is forked. Returns the mask that the command should get. */
sigset_t supervise_block_signals(void);
void supervise(struct supervision *watch);
