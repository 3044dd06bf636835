/*
 * Resolves paths inside an untrusted root, so that neither links nor ".." can lead out of it.
 * Failures are reported in errno.
 */
#pragma once

#include "runtime/base/file.h"

/* Returns path as an absolute path without links. Components that do not exist are kept. */
const char *root_resolve(int root, const char *path);
/* Always adds O_CLOEXEC to the flags. */
int root_open(int root, const char *path, int flags);
int root_stat(int root, const char *path, struct stat *status);
/* Reads a regular file. Any other file, such as a FIFO, fails with EINVAL. */
int root_read(int root, const char *path, size_t limit, struct bytes *contents);
