/*
 * Copies files that a job wrote out of its scratch. They are gathered in a directory of their own,
 * and get their places by renames only when all are whole. The scratch is left as it is.
 */
#pragma once

#include <time.h>

#include "runtime/base/error.h"
#include "runtime/state/written_files.h"

struct keep_request {
	const struct written_places *from;
	/* Where a file goes below the destination, without a leading slash; NULL leaves it out. */
	const char *(*choose)(const struct written_file *, const void *context);
	const void *context;

	const char *destination; /* it is made if need be */
	const char *own_name;	 /* of a new directory in it, which no other task has */
	/* Whether they go straight into the destination. They do not if anything is in their way.
	 */
	bool merge;
	/* A file in the destination that last changed before this is not in the way, but replaced.
	 */
	double replace_before;
};

/* Returns the directory that has them: the destination, or the new one in it. NULL on failure. */
const char *keep_files(const struct keep_request *request, struct error *err);
