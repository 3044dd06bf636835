#include "runtime/emulation/directory_move.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/xattr.h>

#include "runtime/base/hard_links.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/scope.h"
#include "runtime/base/tree.h"
#include "runtime/base/workspace_layout.h"

/* How often a directory is emptied again, while the job goes on adding files to it. */
enum { PASSES_MAX = 1000 };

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

/* The inode numbers do not tell, for the reason that link_call.h gives. */
static bool is_linked_to(const struct stat *old, const struct stat *new)
{
	return old->st_nlink > 1 && new->st_nlink > 1 && old->st_size == new->st_size &&
	       old->st_mtim.tv_sec == new->st_mtim.tv_sec &&
	       old->st_mtim.tv_nsec == new->st_mtim.tv_nsec;
}

static int empty_into(int parent, const char *name, int new_parent, const char *new_name);

/* The job may have added or replaced the entry since the tree was linked. */
static int remove_or_move(int directory, const char *name, int new_directory)
{
	struct stat old, new;

	if (fstatat(directory, name, &old, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (fstatat(new_directory, name, &new, AT_SYMLINK_NOFOLLOW) == 0) {
		if (S_ISDIR(old.st_mode))
			return empty_into(directory, name, new_directory, name);
		if (is_linked_to(&old, &new))
			return unlinkat(directory, name, 0);
	}
	return renameat(directory, name, new_directory, name);
}

static int empty_into(int parent, const char *name, int new_parent, const char *new_name)
{
	auto_closedir DIR *listing = directory_open_nofollow(parent, name);
	auto_close int made = openat(new_parent, new_name, O_LIST | O_NOFOLLOW);

	if (!listing || made < 0 || fchmod(dirfd(listing), S_IRWXU) < 0)
		return -1;
	for (unsigned pass = 0; unlinkat(parent, name, AT_REMOVEDIR) < 0; pass++) {
		if (errno != ENOTEMPTY || pass == PASSES_MAX)
			return -1;
		rewinddir(listing);
		for (const struct dirent *entry; (entry = directory_next(listing));)
			if (remove_or_move(dirfd(listing), entry->d_name, made) < 0 &&
			    errno != ENOENT)
				return -1;
	}
	/* A process that is still in the old directory must not take it for an empty one. */
	fchmod(dirfd(listing), 0);
	return 0;
}

int directory_move(const struct file *from, const struct file *to, unsigned flags)
{
	struct copy copy = { .parent = from->directory };
	char temporary[64];

	snprintf(temporary, sizeof temporary, UNFINISHED_MOVE "%ld", syscall(SYS_gettid));
	stpcpy(copy.path, temporary);
	/* A killed job may have left this name in an overlay directory. */
	tree_remove(copy.parent, temporary);

	bool is_in_place =
		link_tree(copy.parent, from->name, &copy) == 0 &&
		syscall(SYS_renameat2, copy.parent, temporary, to->directory, to->name, flags) == 0;
	int number = errno;

	hard_links_free(&copy.links);
	if (is_in_place)
		return empty_into(from->directory, from->name, to->directory, to->name);
	tree_remove(copy.parent, temporary);
	return errno = number, -1;
}
