/* Paths inside a root that a stranger made: no link and no ".." leads out. Failures are in errno.
 */
#pragma once

#include "runtime/base/file.h"

/* The absolute form of path that has no link in it. The part that does not exist is kept. */
const char *root_resolve(int root, const char *path);
/* Adds O_CLOEXEC. */
int root_open(int root, const char *path, int flags);
int root_stat(int root, const char *path, struct stat *status);
/* A regular file; anything else, such as a FIFO, is EINVAL. */
int root_read(int root, const char *path, size_t limit, struct bytes *contents);
