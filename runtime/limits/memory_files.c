#include "runtime/limits/memory_files.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

void memory_files_free(struct memory_files *files)
{
	free(files->items);
	*files = (struct memory_files){ 0 };
}

void memory_files_add(struct memory_files *files, struct memory_file file)
{
	/* The capacity doubles whenever the count is a power of two. */
	if ((files->count & (files->count - 1)) == 0)
		files->items = reallocate(files->items, (2 * files->count + 1) * sizeof file);
	files->items[files->count++] = file;
}

static int compare_files(const void *a, const void *b)
{
	const struct memory_file *left = a, *right = b;

	if (left->device != right->device)
		return left->device < right->device ? -1 : 1;
	return (left->inode > right->inode) - (left->inode < right->inode);
}

void memory_files_total(struct memory_files *files)
{
	size_t kept = 0;

	if (files->count)
		qsort(files->items, files->count, sizeof *files->items, compare_files);
	files->bytes = 0;
	list_each (file, files) {
		if (kept && compare_files(&files->items[kept - 1], file) == 0)
			continue;
		files->bytes += file->bytes;
		files->items[kept++] = *file;
	}
	files->count = kept;
}

bool memory_files_contain(const struct memory_files *files, dev_t device, ino_t inode)
{
	const struct memory_file keys[] = { { device, inode, 0 }, { device, 0, 0 } };

	array_each (key, keys)
		if (files->count &&
		    bsearch(key, files->items, files->count, sizeof *key, compare_files))
			return true;
	return false;
}

static void add_file(struct memory_files *files, const struct stat *status)
{
	if (S_ISREG(status->st_mode) && status->st_blocks)
		memory_files_add(files,
				 (struct memory_file){ status->st_dev, status->st_ino,
						       (uint64_t)status->st_blocks * S_BLKSIZE });
}

static int add_visited(const struct visit *visit, void *files)
{
	add_file(files, &visit->status);
	return S_ISDIR(visit->status.st_mode) && (visit->status.st_mode & 0500) != 0500 ? WALK_SKIP
											: WALK_ON;
}

static void add_file_system(struct memory_files *files, int mount)
{
	struct statfs usage;
	struct stat status;

	if (fstatfs(mount, &usage) == 0 && fstat(mount, &status) == 0 &&
	    usage.f_blocks > usage.f_bfree)
		memory_files_add(files, (struct memory_file){ status.st_dev, 0,
							      (usage.f_blocks - usage.f_bfree) *
								      (uint64_t)usage.f_bsize });
}

static bool is_in_memory(int fd)
{
	struct statfs type;

	return fstatfs(fd, &type) == 0 &&
	       (type.f_type == TMPFS_MAGIC || type.f_type == RAMFS_MAGIC);
}

/* Checks the link's text first, because stat of any other file could block on a dead server. */
static void add_open_files(struct memory_files *files, pid_t pid, const char *patterns,
			   const struct memory_files *counted, time_t since)
{
	auto_closedir DIR *listing = directory_open(AT_FDCWD, proc_path(pid, "fd").text);
	char link[PATH_MAX];
	struct stat status;

	for (const struct dirent *entry; listing && (entry = directory_next(listing));) {
		ssize_t length = readlinkat(dirfd(listing), entry->d_name, link, sizeof link - 1);

		link[length < 0 ? 0 : length] = 0;
		if (*link != '/' || !text_matches(link, patterns))
			continue;

		auto_close int file = openat(dirfd(listing), entry->d_name, O_PATH | O_CLOEXEC);

		if (file >= 0 && is_in_memory(file) && fstat(file, &status) == 0 &&
		    status.st_uid == geteuid() && status.st_mtime >= since &&
		    !memory_files_contain(counted, status.st_dev, 0))
			add_file(files, &status);
	}
}

struct memory_files memory_files_find(const struct memory_places *places,
				      const struct processes *all)
{
	scoped(memory_files_free) struct memory_files mounts = { 0 };
	struct memory_files files = { 0 };
	bool scratch_counts = is_in_memory(places->scratch);

	list_each (mount, &places->mounts)
		add_file_system(&mounts, *mount);
	memory_files_total(&mounts);
	list_each (mount, &mounts)
		memory_files_add(&files, *mount);
	if (scratch_counts)
		tree_walk(places->scratch, ".", add_visited, &files);
	/*
	 * Programs often unlink their temporary files at once, so the walk does not find those
	 * files.
	 */
	for (size_t i = 0; i < all->count; i++)
		add_open_files(&files, all->pids[i],
			       scratch_counts ? "/memfd:* /dev/shm/* /tmp/*"
					      : "/memfd:* /dev/shm/*",
			       &mounts, places->job_started - 1);
	memory_files_total(&files);
	return files;
}
