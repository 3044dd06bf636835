#include "images/mount/volumes.h"

#include <pthread.h>

#include "images/index/copies.h"
#include "runtime/base/file.h"

/* A copy takes four, and most of the rest are left for other uses. */
enum { DESCRIPTORS_PER_COPY = 10 };

static _Thread_local struct squashfs_reader **readers;

static atomic_long copies;

static bool has_room_for_copy(void)
{
	return copies < sysconf(_SC_OPEN_MAX) / DESCRIPTORS_PER_COPY;
}

bool volumes_may_have_another_copy(void)
{
	return has_room_for_copy() && ++copies;
}

int volume_open(struct volume *volume, int fd, const struct image_request *request,
		struct error *err)
{
	if (!volume->copy.pages && has_room_for_copy()) {
		volume->identity = file_identity(fd);
		volume->copy = file_copy_find(request, fd, volume->identity);
		copies += volume->copy.pages != NULL;
	}

	struct backing_file *file = backing_file_new(fd, volume->offset, volume->copy.pages);

	if (!file)
		return fail_errno(err, "read it");
	if (fd != STDIN_FILENO)
		backing_file_reopen_by_path(file, volume->path);
	volume->file = file;
	volume->image = squashfs_open_parts(file, fd, file_copy_finder(request), err);
	return volume->image != NULL ? 0 : -1;
}

static bool open_by_path(struct volume *volume, const struct image_request *request)
{
	auto_close int fd = open(volume->path, O_RDONLY | O_CLOEXEC);
	struct error err = { .number = errno };

	if (fd >= 0 && volume_open(volume, fd, request, &err) == 0)
		return true;
	volume->open_failure = err.number;
	return false;
}

static bool is_open(struct volume *volume, const struct image_request *request)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	if (volume->image != NULL)
		return true;
	pthread_mutex_lock(&lock);

	bool opened = volume->image != NULL || open_by_path(volume, request);

	pthread_mutex_unlock(&lock);
	/* Always report EIO: ENOENT would tell the job that the squashfs has no such file. */
	errno = EIO;
	return opened;
}

struct squashfs_reader *volumes_reader(const struct volumes *volumes, size_t index)
{
	if (!readers)
		readers = allocate(volumes->count * sizeof(struct squashfs_reader *));
	if (!readers[index] && is_open(&volumes->items[index], volumes->request))
		readers[index] = squashfs_reader_new(volumes->items[index].image);
	return readers[index];
}

void volumes_free_readers(const struct volumes *volumes)
{
	for (size_t i = 0; readers && i < volumes->count; i++)
		release_reader(&readers[i]);
	free(readers);
	readers = NULL;
}
