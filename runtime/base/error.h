/* An error gathers context on the way up and is printed once. Each fail_* yields -1. */
#pragma once

#include <stdbool.h>

enum {
	STATUS_TIME_LIMIT = 124,
	STATUS_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL = 128,
	STATUS_MEMORY_LIMIT = 137,
};

/* The failures that a caller has to distinguish, and that no errno describes. */
enum error_kind {
	ERROR_OTHER,
	ERROR_USAGE,	   /* the command line is wrong */
	ERROR_NOT_ON_PATH, /* the job's command was not found by its name */
	ERROR_DAMAGED,	   /* a dataset differs from its manifest */
	ERROR_FORBIDDEN,   /* a scheduler does not let this user ask */
	ERROR_UNSUPPORTED, /* a scheduler does not know what it was asked for */
};

/* An error holds no pointer, so it can be copied between threads and processes. */
struct error {
	char text[2048];
	int number; /* the errno that caused the error, or 0 */
	enum error_kind kind;
};

#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

PRINTF(2) void error_set(struct error *err, const char *format, ...);
PRINTF(2) void error_set_errno(struct error *err, const char *format, ...);
PRINTF(2) void error_prepend(struct error *err, const char *format, ...);
PRINTF(2) void error_append(struct error *err, const char *format, ...);

/* Returns whether a full disk, a quota or a limit on the size of files caused the error. */
bool error_is_out_of_room(const struct error *err);

/* This is inline so that the compiler and the analyser see the -1. */
static inline int failure(void)
{
	return -1;
}

#define fail(err, ...) (error_set(err, __VA_ARGS__), failure())
/* Sets the error to "TEXT: strerror(errno)". */
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), failure())
/* Changes the error to "TEXT: the error so far". */
#define fail_within(err, ...) (error_prepend(err, __VA_ARGS__), failure())
/* Changes the error to "the error so far; TEXT", where TEXT says what to do about it. */
#define fail_advice(err, ...) (error_append(err, __VA_ARGS__), failure())
