/*
 * Makes a directory itself the job's writable root. berth's own files are bound over the
 * directory's. The mount points that it lacks are created, and the last job in it removes them.
 */
#pragma once

#include "runtime/base/error.h"

/*
 * Returns the open list of mount points, which also tells other jobs that this one runs there. It
 * opens the sandbox's table of owners, if that needs one.
 */
int sandbox_hold(const char *path, struct error *err);
/* Call this inside the namespaces. It mounts the sandbox on target, with the skeleton's entries. */
int sandbox_mount(int sandbox, int list, int skeleton, const char *target, struct error *err);
/* Call this after the job. It closes the list, which may be -1. */
void sandbox_release(int *list);
