/*
 * Finds the file that a call names, as the caller would: from its root, working directory and
 * descriptors, and with its /proc/self. Failures are reported in errno.
 */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/base/new_calls.h"
#include "runtime/base/scope.h"
#include "runtime/emulation/notification.h"

/* A name in a directory. If the name is empty, the descriptor is the file itself. */
struct file {
	int directory;
	char name[NAME_MAX + 1];
	bool exists;
	bool has_final_slash;
	struct cached_status status; /* the real one; the directory's if the file does not exist */
};

#define FILE_NONE                                                                                  \
	{                                                                                          \
		.directory = -1                                                                    \
	}

static inline void file_close(struct file *file)
{
	close_fd(&file->directory);
}

#define auto_file scoped(file_close)

/* With these flags, the *at calls act on the file itself. */
#define AT_THIS_FILE (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)

/*
 * The directory, the path's address and the flags are those of an *at call. The flags that matter
 * are AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
 */
int lookup(const struct call *call, uint64_t directory, uint64_t path, int flags,
	   struct file *file);
/* Works like lookup for a call that makes or renames a name, so the file need not exist. */
int lookup_name(const struct call *call, uint64_t directory, uint64_t path, int flags,
		struct file *file);

struct file_path {
	char text[NAME_MAX + 32];
};

/* Returns a path of the file in the emulator, for the calls that take no directory. */
struct file_path file_path_at(int directory, const char *name);

static inline struct file_path file_path(const struct file *file)
{
	return file_path_at(file->directory, file->name);
}

/* Gives the path of the file from the job's root. */
int file_full_path(const struct file *file, char path[PATH_MAX]);
/* Returns the name under which this thread prepares a file, before it moves it into place. */
struct file_path file_temporary_name(void);
