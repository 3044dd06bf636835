/* Lists the files that a job wrote to its temporary root, home and /dev, but not to /tmp. */
#pragma once

#include "runtime/base/tree.h"
#include "runtime/plan/plan.h"

enum written_kind {
	WRITTEN_RESULT,
	WRITTEN_SYSTEM,	 /* in the directories that hold the image's software and settings */
	WRITTEN_SETTING, /* in a dot directory of a home */
	WRITTEN_CACHE,
	WRITTEN_KINDS
};

struct written_file {
	const struct visit *visit; /* a regular file or a link */
	const char *path;	   /* as the job saw it */
	enum written_kind kind;
};

static inline bool keeping_takes(enum keeping keeping, enum written_kind kind)
{
	return keeping == KEEP_ALL || (keeping == KEEP_RESULTS && kind == WRITTEN_RESULT);
}

struct written_places {
	int scratch;
	int dev;	  /* or -1 */
	const char *home; /* the path of the home inside the job */
	/* The directory in which the command may have started and left its results, or NULL. */
	const char *start;
};

/* The visitor returns -1 to stop the walk. Failure is in errno. */
int written_files_walk(const struct written_places *places,
		       int (*visitor)(const struct written_file *, void *), void *context);

/* Records the home's files before the job starts, so that a walk visits them only if changed. */
int written_files_note_home(int scratch);
