#include "images/squashfs/backing_file.h"

#include <pthread.h>
#include <sqfs/super.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "runtime/base/file.h"
#include "runtime/base/scope.h"

enum { OPEN_FILES_MAX = 256 };

/*
 * These bytes identify an image: mksquashfs puts the time in the header, and berth ends its files
 * with a checksum.
 */
struct fingerprint {
	char header[sizeof(sqfs_super_t)], end[64];
};

struct backing_file {
	const char *path; /* NULL if fd is borrowed */
	uint64_t offset;
	struct stat opened;
	struct fingerprint fingerprint;
	atomic_int failure;

	/* If path is set, the pool's lock guards these fields. */
	int fd;
	unsigned users;
	TAILQ_ENTRY(backing_file) idle;
};

static struct {
	pthread_mutex_t lock;
	long open_files;
	/* The open files that nobody is reading, least recently used first. */
	TAILQ_HEAD(, backing_file) idle;
} pool = { PTHREAD_MUTEX_INITIALIZER, 0, TAILQ_HEAD_INITIALIZER(pool.idle) };

static struct fingerprint fingerprint_of(const struct backing_file *file, int fd)
{
	struct fingerprint print = { 0 };

	read_all_at(fd, print.header, sizeof print.header, file->offset);
	read_all_at(fd, print.end, sizeof print.end,
		    (uint64_t)file->opened.st_size - sizeof print.end);
	return print;
}

/* Detects a cp of a new image into the same inode. A touch changes only the time and is allowed. */
static bool has_changed(const struct backing_file *file, int fd)
{
	struct stat now;

	if (fstat(fd, &now) < 0 || now.st_size != file->opened.st_size ||
	    now.st_ino != file->opened.st_ino)
		return true;
	if (memcmp(&now.st_mtim, &file->opened.st_mtim, sizeof now.st_mtim) == 0)
		return false;

	struct fingerprint print = fingerprint_of(file, fd);

	return memcmp(&print, &file->fingerprint, sizeof print) != 0;
}

struct backing_file *backing_file_from_fd(int fd, uint64_t offset)
{
	struct backing_file *file = allocate_permanent(sizeof *file);

	file->fd = fd;
	file->offset = offset;
	if (fstat(fd, &file->opened) < 0)
		return NULL;
	file->fingerprint = fingerprint_of(file, fd);
	return file;
}

struct backing_file *backing_file_from_path(const char *path, uint64_t offset)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct backing_file *file = fd < 0 ? NULL : backing_file_from_fd(fd, offset);

	if (file) {
		file->path = path;
		file->fd = -1;
	}
	return file;
}

/* Call with the lock held. Returns an idle file's descriptor for the caller to close, or -1. */
static int take_surplus(void)
{
	struct backing_file *oldest = TAILQ_FIRST(&pool.idle);

	if (!oldest || pool.open_files <= MIN(OPEN_FILES_MAX, sysconf(_SC_OPEN_MAX) / 4))
		return -1;
	TAILQ_REMOVE(&pool.idle, oldest, idle);
	pool.open_files--;
	return take_fd(&oldest->fd);
}

/* Files are opened and closed outside the lock, because one file's server may be down. */
static int acquire(struct backing_file *file)
{
	auto_close int fresh = -1, surplus = -1;

	pthread_mutex_lock(&pool.lock);
	if (file->fd < 0) {
		pthread_mutex_unlock(&pool.lock);
		if ((fresh = open(file->path, O_RDONLY | O_CLOEXEC)) < 0)
			return -1;
		pthread_mutex_lock(&pool.lock);
	}
	if (file->fd < 0) {
		file->fd = take_fd(&fresh);
		pool.open_files++;
		surplus = take_surplus();
	} else if (!file->users) {
		TAILQ_REMOVE(&pool.idle, file, idle);
	}
	file->users++;
	pthread_mutex_unlock(&pool.lock);
	return 0;
}

static void release(struct backing_file *file)
{
	pthread_mutex_lock(&pool.lock);
	if (--file->users == 0)
		TAILQ_INSERT_TAIL(&pool.idle, file, idle);
	pthread_mutex_unlock(&pool.lock);
}

uint64_t backing_file_size(const struct backing_file *file)
{
	uint64_t size = (uint64_t)file->opened.st_size;

	return size - MIN(file->offset, size);
}

int backing_file_read(struct backing_file *file, uint64_t where, void *data, size_t size)
{
	if (file->path && acquire(file) < 0) {
		file->failure = errno;
		return -1;
	}

	int failure = read_all_at(file->fd, data, size, file->offset + where) < 0 ? errno : 0;

	if (has_changed(file, file->fd))
		failure = ESTALE;
	if (file->path)
		release(file);
	if (!failure)
		return 0;
	file->failure = failure;
	return errno = failure, -1;
}

int backing_file_failure(const struct backing_file *file)
{
	return file->failure;
}
