#include "runtime/emulation/copy_up.h"

#include <stdbool.h>
#include <string.h>
#include <sys/xattr.h>

#include "runtime/base/new_calls.h"
#include "runtime/base/scope.h"
#include "runtime/base/tree.h"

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

/* A hard link makes overlayfs copy a file up, with all that belongs to it. */
static int link_tree(int parent, const char *name, int new_parent, const char *new_name)
{
	if (is_mount_point(parent, name))
		return errno = EXDEV, -1;

	auto_closedir DIR *listing = directory_open_nofollow(parent, name);
	struct stat status;

	if (!listing || fstat(dirfd(listing), &status) < 0 ||
	    mkdirat(new_parent, new_name, S_IRWXU) < 0)
		return -1;

	auto_close int copy = openat(new_parent, new_name, O_LIST);
	int original = dirfd(listing);

	if (copy < 0)
		return -1;
	for (const struct dirent *entry; (entry = directory_next(listing));)
		if ((entry->d_type == DT_DIR
			     ? link_tree(original, entry->d_name, copy, entry->d_name)
			     : linkat(original, entry->d_name, copy, entry->d_name, 0)) < 0)
			return -1;
	if (copy_attributes(original, copy) < 0 || fchmod(copy, status.st_mode & ALLPERMS) < 0)
		return -1;
	return futimens(copy, (struct timespec[]){ status.st_atim, status.st_mtim });
}

int copy_up_directory(int parent, const char *name)
{
	char temporary[64];

	snprintf(temporary, sizeof temporary, ".berth-rename-%ld", syscall(SYS_gettid));
	if (link_tree(parent, name, parent, temporary) < 0) {
		int number = errno;

		tree_remove(parent, temporary);
		return errno = number, -1;
	}
	return tree_remove(parent, name) < 0 ? -1 : renameat(parent, temporary, parent, name);
}
