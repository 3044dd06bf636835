/* Running another program for its answer. It dies with the caller. */
#pragma once

#include <sys/types.h>

#include "runtime/base/file.h"

#define SPAWN_ANSWER_MAX (16 * MIB)

struct spawn {
	const char *const *argv;
	const char *program;	    /* NULL: argv[0], looked up on PATH */
	const char *const *environ; /* NULL: ours */
	const char *input;	    /* becomes its standard input; NULL: empty */
	double seconds;		    /* 0: no limit */
	bool own_group;	  /* so its children die too at that limit, but it has no terminal */
	bool with_errors; /* its standard error is part of the answer, and not ours */
	int errors;	  /* or it goes to this descriptor; 0: to ours */
};

struct spawned {
	pid_t pid;
	int output;
	double seconds;
	int status;	     /* as from waitpid, once finished */
	struct bytes answer; /* its standard output, once finished */
};

/* With these for its standard input and output. Failure is in errno. */
pid_t spawn_program(struct spawn spawn, int input, int output);
int spawn_start(struct spawn spawn, struct spawned *child, struct error *err);
/*
 * Waits for the exit and the answer; a status other than 0 is left for the caller to judge.
 * Fails if the program is killed, or runs out of time.
 */
int spawn_finish(struct spawned *child, struct error *err);
int spawn_run(struct spawn spawn, struct spawned *child, struct error *err);
/* The last line of the answer that is not blank. */
const char *spawn_last_line(const struct spawned *child);

/* In a new process: SIGKILL when parent dies, even if it already has. */
void die_with_parent(pid_t parent);
/* A shell goes on with its loop after Ctrl-C, unless its child dies of the signal too. */
void die_of_signal(int number);
