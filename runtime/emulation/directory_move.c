#include "runtime/emulation/directory_move.h"

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/xattr.h>

#include "runtime/base/hard_links.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/workspace_layout.h"
#include "runtime/emulation/open_files.h"
#include "runtime/host/privileges.h"

/* How often a directory is emptied again, while the job goes on adding files to it. */
enum { PASSES_MAX = 100 };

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

/* The inode numbers of one file may differ, for the reason that link_call.h gives. */
static bool is_linked_to(const struct stat *old, const struct stat *new)
{
	return (old->st_dev == new->st_dev && old->st_ino == new->st_ino) ||
	       (old->st_nlink > 1 && new->st_nlink > 1 && old->st_size == new->st_size &&
		old->st_mtim.tv_sec == new->st_mtim.tv_sec &&
		old->st_mtim.tv_nsec == new->st_mtim.tv_nsec);
}

static int empty_into(int parent, const char *name, int new_parent, const char *new_name);

/* The job may have added or replaced the entry since the tree was linked. */
static int remove_or_move(int directory, const char *name, int new_directory)
{
	struct stat old, new;

	if (fstatat(directory, name, &old, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (fstatat(new_directory, name, &new, AT_SYMLINK_NOFOLLOW) < 0)
		return renameat(directory, name, new_directory, name);
	if (S_ISDIR(old.st_mode))
		return empty_into(directory, name, new_directory, name);
	if (!is_linked_to(&old, &new)) {
		if (renameat(directory, name, new_directory, name) == 0)
			return 0;
		/* ESTALE means that they are one file, which was written in between. */
		if (errno != ESTALE)
			return -1;
	}
	if (!S_ISREG(old.st_mode) || !file_is_open_elsewhere(directory, name))
		return unlinkat(directory, name, 0);
	unlinkat(new_directory, name, 0);
	return renameat(directory, name, new_directory, name);
}

/*
 * The job has made this entry while the directory was emptied. If the name is taken, the job has
 * missed that file, as an append does, and so the new entry must not replace it.
 */
static int move_if_new(int directory, const char *name, int new_directory)
{
	struct stat status;

	if (fstatat(new_directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		return errno = EBUSY, -1;
	return renameat(directory, name, new_directory, name);
}

static int is_not_dots(const struct dirent *entry)
{
	return !equal(entry->d_name, ".") && !equal(entry->d_name, "..");
}

/* All names are read first, so that a file that the job makes anew is not taken for the old one. */
static int move_entries(int directory, int new_directory, int (*move)(int, const char *, int))
{
	struct dirent **entries;
	int count = scandirat(directory, ".", &entries, is_not_dots, NULL), failure = 0;

	if (count < 0)
		return -1;
	for (int i = 0; i < count; i++) {
		if (move(directory, entries[i]->d_name, new_directory) < 0 && errno != ENOENT)
			failure = errno;
		free(entries[i]);
	}
	free(entries);
	return (errno = failure) ? -1 : 0;
}

/*
 * The mode 0 keeps the job from finding the directory half empty. It also stays, so that a process
 * that is still in the old directory does not take it for an empty one.
 */
static int empty_into(int parent, const char *name, int new_parent, const char *new_name)
{
	auto_close int old = openat(parent, name, O_LIST | O_NOFOLLOW);
	auto_close int new = openat(new_parent, new_name, O_LIST | O_NOFOLLOW);
	struct stat status;

	if (old < 0 || new < 0 || fstat(old, &status) < 0 || fchmod(old, 0) < 0)
		return -1;
	for (unsigned pass = 0; unlinkat(parent, name, AT_REMOVEDIR) < 0; pass++)
		if (errno != ENOTEMPTY || pass == PASSES_MAX ||
		    move_entries(old, new, pass ? move_if_new : remove_or_move) < 0) {
			int number = errno;

			fchmod(old, status.st_mode & ALLPERMS);
			return errno = number, -1;
		}
	return 0;
}

/* No mode stops a job under --root, but its calls that make files wait for this. */
static pthread_mutex_t emptying = PTHREAD_MUTEX_INITIALIZER;

void directory_move_await(void)
{
	pthread_mutex_lock(&emptying);
	pthread_mutex_unlock(&emptying);
}

bool directory_was_moved(const struct file *file)
{
	char entry[sizeof(struct dirent)];

	if (!file->exists || *file->name || file->status.mode != S_IFDIR)
		return false;

	auto_close int fd = openat(file->directory, ".", O_LIST);

	return syscall(SYS_getdents64, fd, entry, sizeof entry) < 0 && errno == ENOENT;
}

static int remove_old_name(const struct file *from, const struct file *to)
{
	pthread_mutex_lock(&emptying);

	bool did_override = privileges_override_modes(true);
	int result = empty_into(from->directory, from->name, to->directory, to->name),
	    number = errno;

	privileges_override_modes(did_override);
	pthread_mutex_unlock(&emptying);
	/* The move has succeeded. What the job has written since stays where it was written. */
	return result < 0 && number != EBUSY && number != ENOTEMPTY ? (errno = number, -1) : 0;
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
		return remove_old_name(from, to);
	tree_remove(copy.parent, temporary);
	return errno = number, -1;
}
