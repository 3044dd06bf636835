#include "runtime/emulation/old_directory.h"

#include <stdatomic.h>
#include <sys/file.h>

#include "runtime/base/directory.h"
#include "runtime/base/text.h"
#include "runtime/emulation/open_files.h"

/* How often a directory is emptied again, while the job goes on adding files to it. */
enum { PASSES_MAX = 100 };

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
	/* Locks, and those who wait on a FIFO, stay with the old name and not with its link. */
	if (!S_ISFIFO(old.st_mode) &&
	    (!S_ISREG(old.st_mode) || !file_is_open_elsewhere(directory, name)))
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

/* The emulators of all ranks and exec sessions in one root share this file, and so its lock. */
static int open_lock(void)
{
	return open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
}

static int awaited_lock = -1;

void old_directory_start(void)
{
	awaited_lock = open_lock();
}

void old_directory_await(void)
{
	flock(awaited_lock, LOCK_SH);
	flock(awaited_lock, LOCK_UN);
}

static atomic_bool was_listed;

bool old_directory_refuse(const struct file *file)
{
	char entry[sizeof(struct dirent)];

	if (file->status.mode != S_IFDIR)
		return false;

	auto_close int fd = open(file_path(file).text, O_LIST);

	if (syscall(SYS_getdents64, fd, entry, sizeof entry) >= 0 || errno != ENOENT)
		return false;
	was_listed = true;
	return true;
}

bool old_directory_was_listed(void)
{
	return was_listed;
}

int old_directory_remove(const struct file *from, const struct file *to)
{
	auto_close int lock = open_lock();

	flock(lock, LOCK_EX);
	if (empty_into(from->directory, from->name, to->directory, to->name) == 0)
		return 0;
	return errno = errno == ENOTEMPTY ? EBUSY : errno, -1;
}
