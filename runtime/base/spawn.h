/* Running another program for its answer. It dies with the caller. */
#pragma once

#include <sys/types.h>

#include "runtime/base/file.h"

struct spawned {
	pid_t pid;
	int output;
	int status;	     /* as from waitpid, once finished */
	struct bytes answer; /* its standard output, once finished */
};

/* argv[0] is looked up on PATH. input becomes its standard input; standard error is ours. */
int spawn_start(const char *const *argv, const char *input, struct spawned *child,
		struct error *err);
/*
 * Waits for the answer and the exit; a status other than 0 is left for the caller to judge.
 * Fails if the program is killed, or takes longer than seconds (0: no limit).
 */
int spawn_finish(struct spawned *child, double seconds, struct error *err);

/* In a new process: SIGKILL when parent dies, even if it already has. */
void die_with_parent(pid_t parent);
