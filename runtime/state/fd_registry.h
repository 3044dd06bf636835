/*
 * Where processes of one user on one node lend each other descriptors, with no keeper. A notice is
 * a read lock on one file, at an offset that spells a name and a descriptor's number. The kernel
 * tells who holds it, and takes it down when that process dies. Failures are in errno.
 */
#pragma once

#include <stdbool.h>

/* Only one process at a time reads or changes the board. EINTR if the wait is too long. */
int fd_registry_lock(int registry);
void fd_registry_unlock(int registry);

/* Closing the board takes all of a process's notices down. */
int fd_registry_add(int registry, const char *name, int fd);

/* These two see only the notices of others. */
bool fd_registry_has(int registry, const char *name);
/* A descriptor of our own for the same thing. ENOENT if nobody offers it. */
int fd_registry_borrow(int registry, const char *name);
