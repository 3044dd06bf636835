/* Finds the command in the new root, runs it, and says exactly why if that cannot be done. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

struct command {
	const char *program; /* what execve gets: the file itself, or its interpreter */
	struct words argv;
	int failure_status; /* after a failure: 125, 126 or 127 */
};

/* Searches the job's PATH. Returns NULL if the program is not found. */
const char *command_search(const struct environment *environment, const char *name);
/* Returns the first choice that the image has, or NULL. */
const struct words *command_choose(const struct commands *choices,
				   const struct environment *environment, struct error *err);
int command_prepare(const struct words *typed, const struct environment *environment,
		    struct command *command, struct error *err);
/* Calls execve, and returns only on failure. */
void command_execute(struct command *command, const struct environment *environment,
		     struct error *err);
/*
 * Enters directory, or else the first usable one of others, which then becomes PWD. If none can be
 * entered, the error is about directory.
 */
int command_enter_directory(const char *directory, const struct words *others,
			    struct environment *environment, struct error *err);
