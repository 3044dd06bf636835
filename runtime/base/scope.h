/* Resources that belong to a scope. Cleanup keeps errno, and accepts NULL or -1. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

/* Returns the descriptor and leaves -1 behind. The caller now owns the descriptor. */
static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Defines NAME(TYPE **), which calls RELEASE on a pointer that is not NULL. */
#define DEFINE_CLEANUP(name, type, release)                                                        \
	static inline void name(__typeof__(type) **pointer)                                        \
	{                                                                                          \
		int saved = errno;                                                                 \
		if (*pointer)                                                                      \
			release(*pointer);                                                         \
		errno = saved;                                                                     \
	}

DEFINE_CLEANUP(close_directory, DIR, closedir)
DEFINE_CLEANUP(close_stream, FILE, fclose)

static inline void free_pointer(void *pointer)
{
	int saved = errno;

	free(*(void **)pointer);
	errno = saved;
}

#define scoped(function) __attribute__((cleanup(function), unused))
#define auto_close scoped(close_fd)
#define auto_closedir scoped(close_directory)
#define auto_fclose scoped(close_stream)
#define auto_free scoped(free_pointer)
