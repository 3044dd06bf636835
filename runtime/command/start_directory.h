/* Handles a command that starts outside the working directory. Call this inside the new root. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/*
 * Changes from the working directory to the start directory, and sets PWD. A command that exists
 * only in the working directory is given its full path.
 */
int start_directory_enter(const struct plan *plan, struct environment *environment,
			  struct words *command, struct error *err);
