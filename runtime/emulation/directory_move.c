#include "runtime/emulation/directory_move.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/xattr.h>

#include "runtime/base/hard_links.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/workspace_layout.h"
#include "runtime/emulation/old_directory.h"

static int copy_attributes(int from, int to)
{
	auto_free char *names = allocate(XATTR_LIST_MAX), *value = allocate(XATTR_SIZE_MAX);
	ssize_t total = flistxattr(from, names, XATTR_LIST_MAX);

	for (const char *name = names; name - names < total; name += strlen(name) + 1) {
		ssize_t size = fgetxattr(from, name, value, XATTR_SIZE_MAX);

		/* A label of the host's security module is not ours to set. */
		if (size >= 0 && fsetxattr(to, name, value, (size_t)size, 0) < 0 &&
		    (errno == ENOSPC || errno == EDQUOT))
			return -1;
	}
	return 0;
}

static bool is_mount_point(int parent, const char *name)
{
	struct cached_status outer, inner;

	return stat_cached(parent, "", AT_EMPTY_PATH, &outer) == 0 &&
	       stat_cached(parent, name, AT_SYMLINK_NOFOLLOW, &inner) == 0 &&
	       outer.mount != inner.mount;
}

struct copy {
	int parent;
	char path[PATH_MAX]; /* from parent to the entry that is being made */
	struct hard_links links;
};

/*
 * A hard link makes overlayfs copy a file up, with all that belongs to it. It would do so once for
 * each of the file's names, so later names are linked to the first copy.
 */
static int link_file(int directory, const char *name, struct copy *copy)
{
	struct stat status;

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;

	const char *earlier = status.st_nlink > 1
				      ? hard_links_earlier_name(&copy->links, copy->path, &status)
				      : NULL;

	return earlier ? linkat(copy->parent, earlier, copy->parent, copy->path, 0)
		       : linkat(directory, name, copy->parent, copy->path, 0);
}

static int link_tree(int parent, const char *name, struct copy *copy)
{
	if (is_mount_point(parent, name))
		return errno = EXDEV, -1;

	auto_closedir DIR *listing = directory_open_nofollow(parent, name);
	struct stat status;

	if (!listing || fstat(dirfd(listing), &status) < 0 ||
	    mkdirat(copy->parent, copy->path, S_IRWXU) < 0)
		return -1;

	auto_close int made = openat(copy->parent, copy->path, O_LIST);
	int original = dirfd(listing);
	char *end = strchr(copy->path, 0);

	if (made < 0)
		return -1;
	for (const struct dirent *entry; (entry = directory_next(listing));) {
		/* mv copies such a tree instead. */
		if (end + strlen(entry->d_name) + 2 > copy->path + sizeof copy->path)
			return errno = EXDEV, -1;
		stpcpy(stpcpy(end, "/"), entry->d_name);
		if ((entry->d_type == DT_DIR ? link_tree : link_file)(original, entry->d_name,
								      copy) < 0 &&
		    errno != ENOENT)
			return -1;
	}
	if (copy_attributes(original, made) < 0 || fchmod(made, status.st_mode & ALLPERMS) < 0)
		return -1;
	return futimens(made, (struct timespec[]){ status.st_atim, status.st_mtim });
}

/*
 * If a move fails after the new name has appeared, GNU mv takes that name for a directory to move
 * the rest into, and would then report success. So the next move of that thread fails too.
 */
static _Atomic pid_t thread_with_half_move;

int directory_move(pid_t caller, const struct file *from, const struct file *to, unsigned flags)
{
	struct copy copy = { .parent = from->directory };
	char temporary[64];

	if (atomic_compare_exchange_strong(&thread_with_half_move, &(pid_t){ caller }, 0))
		return errno = EBUSY, -1;
	snprintf(temporary, sizeof temporary, UNFINISHED_MOVE "%ld", syscall(SYS_gettid));
	stpcpy(copy.path, temporary);
	/* A killed job may have left this name in an overlay directory. */
	tree_remove(copy.parent, temporary);

	bool is_in_place =
		link_tree(copy.parent, from->name, &copy) == 0 &&
		syscall(SYS_renameat2, copy.parent, temporary, to->directory, to->name, flags) == 0;
	int number = errno;

	hard_links_free(&copy.links);
	if (!is_in_place) {
		tree_remove(copy.parent, temporary);
		return errno = number, -1;
	}
	if (old_directory_remove(from, to) == 0)
		return 0;
	thread_with_half_move = caller;
	return -1;
}
