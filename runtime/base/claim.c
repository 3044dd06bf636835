#include "runtime/base/claim.h"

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

/* A sweeper may come between mkdir and flock; the directory is then its to remove. */
static bool hold(struct claim *claim)
{
	auto_close int fd = openat(claim->parent, claim->name, O_LIST | O_NOFOLLOW);

	/* Shared, since NFS gives no exclusive lock on what is open only for reading. */
	if (fd >= 0 && flock(fd, LOCK_SH) == 0 && is_still_there(claim->parent, claim->name, fd))
		claim->fd = take_fd(&fd);
	return claim->fd >= 0;
}

int claim_directory(int parent, struct claim *claim)
{
	*claim = (struct claim){ .parent = parent, .fd = -1 };
	for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
		struct timespec now;

		clock_gettime(CLOCK_REALTIME, &now);
		snprintf(claim->name, sizeof claim->name, PREFIX "%d-%x", getpid(),
			 (unsigned)now.tv_nsec);
		if (mkdirat(parent, claim->name, 0700) == 0) {
			if (hold(claim))
				return 0;
		} else if (errno != EEXIST) {
			break;
		}
	}
	return -1;
}

int claim_common(int parent, const char *key, struct claim *claim)
{
	*claim = (struct claim){ .parent = parent, .fd = -1 };
	snprintf(claim->name, sizeof claim->name, PREFIX "%016jx", (uintmax_t)text_hash(key, 0));
	for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
		if (hold(claim))
			return 0;
		if (mkdirat(parent, claim->name, 0700) < 0 && errno != EEXIST)
			break;
	}
	return -1;
}

int claim_join(int parent, const char *name, struct claim *claim)
{
	*claim = (struct claim){ .parent = parent, .fd = -1 };
	snprintf(claim->name, sizeof claim->name, "%s", name);
	return hold(claim) ? 0 : -1;
}

void claim_discard(struct claim *claim)
{
	int saved = errno;

	if (claim->fd >= 0)
		tree_remove(claim->parent, claim->name);
	close_fd(&claim->fd);
	errno = saved;
}

int claim_take_abandoned(int parent, const char *name)
{
	auto_close int fd = after(name, PREFIX) ? openat(parent, name, O_LIST | O_NOFOLLOW) : -1;

	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && is_still_there(parent, name, fd)
		       ? take_fd(&fd)
		       : -1;
}

bool claim_sweep_one(int parent, const char *name)
{
	auto_close int fd = claim_take_abandoned(parent, name);

	return fd >= 0 && tree_remove(parent, name) == 0;
}

void claim_sweep(int parent)
{
	auto_closedir DIR *listing = directory_open(parent, ".");

	for (const struct dirent *entry; listing && (entry = directory_next(listing));)
		claim_sweep_one(parent, entry->d_name);
}
