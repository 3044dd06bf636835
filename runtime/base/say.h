/* Prints berth's own messages: one prefixed line on stderr, with control characters escaped. */
#pragma once

#include "runtime/base/error.h"

enum verbosity { QUIET = -1, NORMAL, VERBOSE };

extern enum verbosity verbosity;

/* The prefixes of error messages and of all other messages. */
extern const char *say_error_prefix, *say_prefix;

PRINTF(1) void say_error(const char *format, ...);  /* always */
PRINTF(1) void say(const char *format, ...);	    /* unless -q */
PRINTF(1) void say_detail(const char *format, ...); /* with -v */

/* Flushes standard output. Fails if any output was lost, unless the reader closed the pipe. */
int output_finish(struct error *err);
