#include "runtime/base/claim.h"

#include <sys/file.h>
#include <time.h>

#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

#define PREFIX "tmp-"

int claim_directory(int parent, struct claim *claim)
{
	*claim = (struct claim){ .parent = parent, .fd = -1 };
	/* A sweeper may come between mkdir and flock; the directory is then its to remove. */
	for (int attempt = 0; attempt < 100; attempt++) {
		struct timespec now;

		clock_gettime(CLOCK_REALTIME, &now);
		snprintf(claim->name, sizeof claim->name, PREFIX "%d-%x", getpid(),
			 (unsigned)now.tv_nsec);
		if (mkdirat(parent, claim->name, 0700) < 0) {
			if (errno != EEXIST)
				return -1;
			continue;
		}

		auto_close int fd = openat(parent, claim->name, O_LIST | O_NOFOLLOW);

		/* Shared, since NFS gives no exclusive lock on what is open only for reading. */
		if (fd >= 0 && flock(fd, LOCK_SH) == 0 && is_directory(parent, claim->name)) {
			claim->fd = take_fd(&fd);
			return 0;
		}
	}
	return -1;
}

void claim_discard(struct claim *claim)
{
	int saved = errno;

	if (claim->fd >= 0)
		tree_remove(claim->parent, claim->name);
	close_fd(&claim->fd);
	errno = saved;
}

bool claim_sweep_one(int parent, const char *name)
{
	auto_close int fd = after(name, PREFIX) ? openat(parent, name, O_LIST | O_NOFOLLOW) : -1;

	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && tree_remove(parent, name) == 0;
}

void claim_sweep(int parent)
{
	auto_closedir DIR *listing = directory_open(parent, ".");

	for (const struct dirent *entry; listing && (entry = directory_next(listing));)
		claim_sweep_one(parent, entry->d_name);
}
