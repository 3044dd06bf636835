/* Does work in a process of its own, so that a dead file server cannot hold the caller up. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct background {
	pid_t pid;	    /* 0 unless work was started and is not known to be done */
	int answer;	    /* a pipe, which the process closes as it ends */
	const char *result; /* what the work returned, once it is done; or NULL */
};

/*
 * The process holds none of the caller's descriptors, may outlive the caller, and ends after two
 * minutes at the latest. The work returns a short text, or NULL.
 */
void background_start(struct background *self, const char *(*work)(const void *context),
		      const void *context);
/* Returns whether the work is done, after waiting for at most that many seconds. */
bool background_wait(struct background *self, double seconds);
