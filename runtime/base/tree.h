/* Walking and removing directory trees, never through a link. Failures are in errno. */
#pragma once

#include <stddef.h>
#include <sys/stat.h>

#include "runtime/base/directory.h"

struct visit {
	int directory; /* holds name */
	const char *name;
	const char *path; /* from the top of the walk, starting with "/" */
	struct stat status;
};

enum { WALK_ON = 0, WALK_SKIP = 1 };

/*
 * Visits all that lies below path, each directory before its contents. The visitor returns
 * WALK_ON, WALK_SKIP to leave a directory's contents out, or -1 to stop the walk.
 */
int tree_walk(int directory, const char *path, int (*visitor)(const struct visit *, void *),
	      void *context);

/* rm -rf, whatever the modes and however deep. A path that is not there is no error. */
int tree_remove(int directory, const char *path);
