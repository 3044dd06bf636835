#include "images/index/copies.h"

#include <sys/file.h>
#include <sys/param.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

static const char *contents_stamp(const struct stat *status)
{
	return format("%jx-%jx-%jx.%lx-", (uintmax_t)status->st_ino, (uintmax_t)status->st_size,
		      (uintmax_t)status->st_mtim.tv_sec, (unsigned long)status->st_mtim.tv_nsec);
}

/* The start of a SIF or a squashfs says when it was made, and berth's end with a checksum. */
static const char *hash_of_ends(int fd, uint64_t size)
{
	char ends[2][512] = { 0 };
	size_t part = MIN(size, sizeof *ends);

	if (read_all_at(fd, ends[0], part, 0) < 0 ||
	    read_all_at(fd, ends[1], part, size - part) < 0)
		return NULL;
	return format("%jx", (uintmax_t)bytes_hash(ends, sizeof ends, 0));
}

const char *file_identity(int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return NULL;

	/* Where times are whole seconds, as on Lustre, two versions of a file can have the same. */
	const char *detail = status.st_ctim.tv_nsec
				     ? format("%lx", (unsigned long)status.st_ctim.tv_nsec)
				     : hash_of_ends(fd, (uint64_t)status.st_size);

	return detail ? format("%s%jx.%s", contents_stamp(&status),
			       (uintmax_t)status.st_ctim.tv_sec, detail)
		      : NULL;
}

bool file_has_contents_of(int fd, const char *identity)
{
	struct stat status;

	return fstat(fd, &status) == 0 && after(identity, contents_stamp(&status));
}

const char *copy_name_of_file(const char *identity)
{
	return format("file-v1-%s", identity);
}

const char *copy_name_of_hot_files(const char *identity)
{
	return format("hot-%s", identity);
}

/* Eviction renames a directory under its own lock, so the name is checked after locking. */
static int open_and_lock(int parent, const char *path)
{
	auto_close int fd = openat(parent, path, O_LIST);
	struct stat held, named;

	if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) < 0 || fstat(fd, &held) < 0 ||
	    fstatat(parent, path, &named, 0) < 0)
		return -1;
	return held.st_ino == named.st_ino ? take_fd(&fd) : (errno = ENOENT, -1);
}

int copy_open(const struct cache *cache, const char *name)
{
	int fd = open_and_lock(cache->fd, path_join(CACHE_COPIES, name));

	if (fd >= 0)
		futimens(fd, NULL);
	return fd;
}

bool copy_is_complete(int copy)
{
	return tree_is_current(copy) && file_exists(copy, COPY_COMPLETE);
}

uint64_t copy_read_number(int directory, const char *path)
{
	char text[32];

	return file_read_head(directory, path, text, sizeof text) < 0 ? 0
								      : strtoull(text, NULL, 10);
}

int hot_layer_open(int copy, const char *name)
{
	auto_close int fd = after(name, HOT_LAYER_PREFIX) ? open_and_lock(copy, name) : -1;

	return fd >= 0 && tree_is_current(fd) && !file_exists(fd, HOT_LAYER_RETIRED) ? take_fd(&fd)
										     : -1;
}

static int count_directory(const struct visit *visit, void *count)
{
	*(uint64_t *)count += S_ISDIR(visit->status.st_mode);
	return WALK_ON;
}

bool hot_layer_has_lost_directories(int layer)
{
	uint64_t count = 0;

	if (file_exists(layer, TREE_MARKER))
		return false;
	return !file_exists(layer, HOT_LAYER_DIRECTORIES) ||
	       tree_walk(layer, TREE_ROOT, count_directory, &count) < 0 ||
	       count != copy_read_number(layer, HOT_LAYER_DIRECTORIES);
}
