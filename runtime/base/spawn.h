/* Runs another program and collects its output. The program dies with the caller. */
#pragma once

#include <sys/types.h>

#include "runtime/base/file.h"

#define SPAWN_ANSWER_MAX (16 * MIB)

struct spawn {
	const char *const *argv;
	const char *program;	    /* NULL: argv[0], looked up on PATH */
	const char *const *environ; /* NULL: the caller's environment */
	const char *input;	    /* the program's standard input; NULL: empty */
	double seconds;		    /* 0: no limit */
	/*
	 * Run it in a new process group, so that its children die at the time limit too. It then
	 * cannot use the terminal.
	 */
	bool own_group;
	/* The signals that the caller has blocked stay blocked. */
	bool keeps_signal_mask;
	/* Collect its standard error as part of the answer. */
	bool with_errors;
	/* Otherwise its standard error goes to this descriptor, or to the caller's if this is 0. */
	int errors;
};

struct spawned {
	pid_t pid;
	int output;
	double seconds;
	int status;	     /* as from waitpid, once finished */
	struct bytes answer; /* its standard output, once finished */
};

/* Starts the program with the given standard input and output. Failure is in errno. */
pid_t spawn_program(struct spawn spawn, int input, int output);
int spawn_start(struct spawn spawn, struct spawned *child, struct error *err);
/*
 * Waits for the exit and the answer; a status other than 0 is left for the caller to judge.
 * Fails if the program is killed, or runs out of time.
 */
int spawn_finish(struct spawned *child, struct error *err);
int spawn_run(struct spawn spawn, struct spawned *child, struct error *err);
/* Returns the last line of the answer that is not blank. */
const char *spawn_last_line(const struct spawned *child);

/* Makes a new process get SIGKILL when parent dies. If parent is already dead, this exits. */
void die_with_parent(pid_t parent);
/* Ends this process by the signal. After Ctrl-C, a shell stops a loop only if its child dies so. */
void die_of_signal(int number);
