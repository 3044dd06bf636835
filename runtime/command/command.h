/* Finds the command in the new root, runs it, and says exactly why if that cannot be done. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

struct command {
	const char *program; /* what execve gets: the file itself, or its interpreter */
	struct words argv;
	int failure_status; /* after a failure: 125, 126 or 127 */
};

/* On the job's PATH; NULL if it is not there. */
const char *command_search(const struct environment *environment, const char *name);
/* The first that the image has; NULL if it has none. The last resort is always a shell. */
const struct words *command_choose(const struct commands *choices,
				   const struct environment *environment, struct error *err);
int command_prepare(const struct words *typed, const struct environment *environment,
		    struct command *command, struct error *err);
/* Comes back only on failure. */
void command_become(struct command *command, const struct environment *environment,
		    struct error *err);
/* Enters the first that can be entered, and makes it PWD. Fails as the first does. */
int command_enter_directory(const char *directory, const struct words *others,
			    struct environment *environment, struct error *err);
