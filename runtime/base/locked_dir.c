#include "runtime/base/locked_dir.h"

#include <sys/file.h>
#include <time.h>

#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

#define PREFIX "tmp-"

enum { ATTEMPTS_MAX = 100 };

static bool is_still_there(int parent, const char *name, int fd)
{
	struct stat named, held;

	return fstatat(parent, name, &named, AT_SYMLINK_NOFOLLOW) == 0 && fstat(fd, &held) == 0 &&
	       named.st_ino == held.st_ino;
}

/* Fails if a sweeper locked the directory between our mkdir and flock. The sweeper removes it. */
static bool hold(struct locked_dir *locked_dir)
{
	auto_close int fd = openat(locked_dir->parent, locked_dir->name, O_LIST | O_NOFOLLOW);

	/* The lock is shared, because NFS gives no exclusive lock on a read-only descriptor. */
	if (fd >= 0 && flock(fd, LOCK_SH) == 0 &&
	    is_still_there(locked_dir->parent, locked_dir->name, fd))
		locked_dir->fd = take_fd(&fd);
	return locked_dir->fd >= 0;
}

int locked_dir_create(int parent, struct locked_dir *locked_dir)
{
	*locked_dir = (struct locked_dir){ .parent = parent, .fd = -1 };
	for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
		struct timespec now;

		clock_gettime(CLOCK_REALTIME, &now);
		snprintf(locked_dir->name, sizeof locked_dir->name, PREFIX "%d-%x", getpid(),
			 (unsigned)now.tv_nsec);
		if (mkdirat(parent, locked_dir->name, 0700) == 0) {
			if (hold(locked_dir))
				return 0;
		} else if (errno != EEXIST) {
			break;
		}
	}
	return -1;
}

int locked_dir_create_shared(int parent, const char *key, struct locked_dir *locked_dir)
{
	*locked_dir = (struct locked_dir){ .parent = parent, .fd = -1 };
	snprintf(locked_dir->name, sizeof locked_dir->name, PREFIX "%016jx",
		 (uintmax_t)text_hash(key, 0));
	for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
		if (hold(locked_dir))
			return 0;
		if (mkdirat(parent, locked_dir->name, 0700) < 0 && errno != EEXIST)
			break;
	}
	return -1;
}

int locked_dir_join(int parent, const char *name, struct locked_dir *locked_dir)
{
	*locked_dir = (struct locked_dir){ .parent = parent, .fd = -1 };
	snprintf(locked_dir->name, sizeof locked_dir->name, "%s", name);
	return hold(locked_dir) ? 0 : -1;
}

void locked_dir_remove(struct locked_dir *locked_dir)
{
	int saved = errno;

	if (locked_dir->fd >= 0)
		tree_remove(locked_dir->parent, locked_dir->name);
	close_fd(&locked_dir->fd);
	errno = saved;
}

int locked_dir_take_abandoned(int parent, const char *name)
{
	auto_close int fd = after(name, PREFIX) ? openat(parent, name, O_LIST | O_NOFOLLOW) : -1;

	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && is_still_there(parent, name, fd)
		       ? take_fd(&fd)
		       : -1;
}

bool locked_dir_sweep_one(int parent, const char *name)
{
	auto_close int fd = locked_dir_take_abandoned(parent, name);

	return fd >= 0 && tree_remove(parent, name) == 0;
}

void locked_dir_sweep(int parent)
{
	auto_closedir DIR *listing = directory_open(parent, ".");

	for (const struct dirent *entry; listing && (entry = directory_next(listing));)
		locked_dir_sweep_one(parent, entry->d_name);
}
