#include "runtime/emulation/directory_move.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "runtime/base/attributes.h"
#include "runtime/base/hard_links.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/emulation/old_directory.h"
#include "runtime/emulation/open_files.h"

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
	if (attributes_copy(original, made, NULL) < 0 ||
	    fchmod(made, status.st_mode & ALLPERMS) < 0)
		return -1;
	return futimens(made, (struct timespec[]){ status.st_atim, status.st_mtim });
}

/*
 * If a move fails after the new name has appeared, GNU mv takes that name for a directory to move
 * the rest into, and would then report success. So the next move of that thread fails too.
 */
static _Atomic pid_t thread_with_half_move;
static bool moves_used_directories;

void directory_move_start(bool moves_used)
{
	moves_used_directories = moves_used;
	old_directory_start();
}

int directory_move(pid_t caller, const struct file *from, const struct file *to, unsigned flags)
{
	struct copy copy = { .parent = from->directory };
	const struct file_path name = file_temporary_name();
	const char *temporary = name.text;

	if (atomic_compare_exchange_strong(&thread_with_half_move, &(pid_t){ caller }, 0))
		return errno = EBUSY, -1;
	/* Such a process would be left in a removed directory, and take it for an empty one. */
	if (!moves_used_directories && directory_is_in_use(from))
		return errno = EBUSY, -1;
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
