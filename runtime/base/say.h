/* berth's own words: one line on stderr, prefixed, with control characters made harmless. */
#pragma once

#include "runtime/base/error.h"

enum verbosity { QUIET = -1, NORMAL, VERBOSE };

extern enum verbosity verbosity;

/* What a failure, and any other line, starts with. */
extern const char *say_error_prefix, *say_prefix;

PRINTF(1) void say_error(const char *format, ...);  /* always */
PRINTF(1) void say(const char *format, ...);	    /* unless -q */
PRINTF(1) void say_detail(const char *format, ...); /* with -v */

/* Fails if any of what was printed could not be written, unless its reader has gone. */
int output_finish(struct error *err);
