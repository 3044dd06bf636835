/* Stores the changes of a workspace in an overlay file: all of them, or none. */
#pragma once

#include "runtime/base/error.h"

/* The first is the job's own. A later one is refused if it would undo newer work. */
enum attempt { FIRST_ATTEMPT, LATER_ATTEMPT, FORCED_ATTEMPT };

/*
 * fd is the file, open for writing and locked, and path is its name. The workspace is removed once
 * the changes are on the disk.
 */
int overlay_write_back(int fd, const char *path, const char *workspace, enum attempt attempt,
		       struct error *err);
