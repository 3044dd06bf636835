/*
 * Lets one user's processes on one node share descriptors without a daemon. An entry is a read lock
 * on the registry file, at an offset that encodes a name and a descriptor's number. The kernel
 * reports which process holds the lock, and removes the lock when that process dies. Failures are
 * reported in errno.
 */
#pragma once

#include <stdbool.h>

/* Only the holder of this lock may read or change the registry. Fails with EINTR on a timeout. */
int fd_registry_lock(int registry);
void fd_registry_unlock(int registry);

/* A process's entries are all removed when it closes the registry. */
int fd_registry_add(int registry, const char *name, int fd);

/* These two functions see only the entries of other processes. */
bool fd_registry_has(int registry, const char *name);
/* Opens the file that another process has registered. Fails with ENOENT if there is no entry. */
int fd_registry_borrow(int registry, const char *name);
