/*
 * Where processes of one user on one node lend each other descriptors, with no keeper. A notice is
 * a read lock on one file, at an offset that spells a name and a descriptor's number. The kernel
 * tells who holds it, and takes it down when that process dies. Failures are in errno.
 */
#pragma once

#include <stdbool.h>

/* Only one process at a time reads or changes the board. EINTR if the wait is too long. */
int noticeboard_lock(int board);
void noticeboard_unlock(int board);

/* Closing the board takes all of a process's notices down. */
int noticeboard_post(int board, const char *name, int fd);

/* These two see only the notices of others. */
bool noticeboard_has(int board, const char *name);
/* A descriptor of our own for the same thing. ENOENT if nobody offers it. */
int noticeboard_borrow(int board, const char *name);
