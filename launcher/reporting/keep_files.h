/* Copies the files that a job wrote out of its scratch, which is left as it is. */
#pragma once

#include <time.h>

#include "runtime/base/error.h"
#include "runtime/state/written_files.h"

struct keep_request {
	const struct written_places *from;
	/* Returns the file's path relative to the destination, or NULL to leave the file out. */
	const char *(*choose)(const struct written_file *, const void *context);
	const void *context;

	const char *destination; /* it is created if it does not exist */
	const char *own_name;	 /* for a new directory in the destination; unique to this task */
	/* If set, the files go straight into the destination, unless any of them conflicts. */
	bool merge;
	/* A file in the destination that last changed before this time is replaced, and is no
	 * conflict. */
	double replace_before;
};

/* The files are gathered in a temporary directory, and moved into place only when all are complete.
 * Returns the directory that has them: the destination, or own_name in it. Returns NULL on
 * failure. */
const char *keep_files(const struct keep_request *request, struct error *err);
