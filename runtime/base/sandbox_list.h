/*
 * The list of the mount points that berth has made in a writable sandbox. It is a file in the
 * sandbox's top directory, and exists only while a job runs there or after one was killed. It
 * starts with a header. Each entry is then a letter for the type, an absolute path, and a NUL.
 */
#pragma once

#include "runtime/base/file.h"

#define SANDBOX_LIST ".berth-mount-points"
#define SANDBOX_LIST_HEADER "berth mount points 1"

/* Appends an entry, before the caller creates the file. Failure is in errno. */
int sandbox_list_add(int list, mode_t type, const char *path);
/* Returns the entries in the order in which they were added. */
struct words sandbox_list_read(int list);
/* Returns whether the file is still as berth made it: a link, an empty file or a directory. */
bool sandbox_list_describes(const char *entry, const struct stat *status);
