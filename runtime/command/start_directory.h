/* Where the command starts, if that is not the working directory. Runs inside the new root. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

/*
 * Goes there from the working directory, and sets PWD. A command that only the working directory
 * has gets its full path.
 */
int start_directory_enter(const struct plan *plan, struct environment *environment,
			  struct words *command, struct error *err);
