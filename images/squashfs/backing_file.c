#include "images/squashfs/backing_file.h"

#include <pthread.h>
#include <sqfs/super.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

enum { OPEN_FILES_MAX = 256 };
#define SIGNATURES_SIZE_MAX (128 * KIB)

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
	_Atomic(struct local_copy *) copy;
	atomic_uint_fast64_t bytes_not_in_copy, last_position;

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

static void read_either(int fd, struct local_copy *copy, uint64_t where, void *data, size_t size)
{
	if (!copy || local_copy_read(copy, where, data, size) < 0)
		read_all_at(fd, data, size, where);
}

static struct fingerprint fingerprint_of(const struct backing_file *file, int fd,
					 struct local_copy *copy)
{
	struct fingerprint print = { 0 };

	read_either(fd, copy, file->offset, print.header, sizeof print.header);
	read_either(fd, copy, (uint64_t)file->opened.st_size - sizeof print.end, print.end,
		    sizeof print.end);
	return print;
}

/* Detects a cp of a new image into the same inode. A touch is allowed, and so is a signing. */
static bool has_changed(const struct backing_file *file, int fd)
{
	struct stat now;

	if (fstat(fd, &now) < 0 || now.st_size < file->opened.st_size ||
	    now.st_ino != file->opened.st_ino)
		return true;
	if (now.st_size == file->opened.st_size &&
	    memcmp(&now.st_mtim, &file->opened.st_mtim, sizeof now.st_mtim) == 0)
		return false;

	struct fingerprint print = fingerprint_of(file, fd, NULL);

	return memcmp(&print, &file->fingerprint, sizeof print) != 0;
}

struct backing_file *backing_file_new(int fd, uint64_t offset, struct local_copy *copy)
{
	struct backing_file *file = allocate_permanent(sizeof *file);

	file->fd = fd;
	file->offset = offset;
	file->copy = copy;
	if (fstat(fd, &file->opened) < 0)
		return NULL;
	file->fingerprint = fingerprint_of(file, fd, copy);
	return file;
}

void backing_file_reopen_by_path(struct backing_file *file, const char *path)
{
	file->path = path;
	file->fd = -1;
}

bool backing_file_has_copy(const struct backing_file *file)
{
	return file->copy != NULL;
}

void backing_file_set_copy(struct backing_file *file, struct local_copy *copy)
{
	file->copy = copy;
}

uint64_t backing_file_hash(const struct backing_file *file)
{
	return bytes_hash(file->fingerprint.header, sizeof file->fingerprint.header, 0);
}

uint64_t backing_file_fingerprint(const struct backing_file *file)
{
	return bytes_hash(&file->fingerprint, sizeof file->fingerprint, 0);
}

bool backing_file_had_fingerprint(const struct backing_file *file, uint64_t wanted)
{
	struct fingerprint print = file->fingerprint;
	size_t size = MIN(SIGNATURES_SIZE_MAX, (size_t)file->opened.st_size);

	if (backing_file_fingerprint(file) == wanted)
		return true;

	auto_free char *tail = allocate(size + 1);

	read_either(file->fd, file->copy, (uint64_t)file->opened.st_size - size, tail, size);
	for (size_t end = size; end >= sizeof print.end; end--) {
		memcpy(print.end, tail + end - sizeof print.end, sizeof print.end);
		if (bytes_hash(&print, sizeof print, 0) == wanted)
			return true;
	}
	return false;
}

int backing_file_descriptor(const struct backing_file *file)
{
	return file->copy || file->path ? -1 : file->fd;
}

ino_t backing_file_inode(const struct backing_file *file)
{
	return file->opened.st_ino;
}

uint64_t backing_file_offset(const struct backing_file *file)
{
	return file->offset;
}

struct read_counts backing_file_counts(const struct backing_file *file)
{
	return (struct read_counts){ file->bytes_not_in_copy, file->last_position };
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
	struct local_copy *copy = file->copy;

	file->last_position = file->offset + where;
	if (copy && local_copy_read(copy, file->offset + where, data, size) == 0)
		return 0;
	file->bytes_not_in_copy += size;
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
