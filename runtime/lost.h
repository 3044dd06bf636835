/* The files that a job wrote where nothing is kept. */
#pragma once

#include "runtime/scratch.h"

struct lost_files {
	struct words paths; /* as the job saw them: the first LOST_PATHS_MAX */
	size_t count;
	uint64_t bytes;
};

enum { LOST_PATHS_MAX = 10000 };

/*
 * Lists them, leaving out /tmp and small caches. With a directory in keep, each is also copied
 * there under its full path, and failure means that some were not.
 */
int lost_files_collect(const struct plan *plan, const struct scratch *scratch, const char *keep,
		       struct lost_files *lost, struct error *err);
