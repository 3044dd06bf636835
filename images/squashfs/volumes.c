#include "images/squashfs/volumes.h"

#include <fcntl.h>
#include <pthread.h>

#include "runtime/base/say.h"
#include "runtime/base/scope.h"

static _Thread_local struct squashfs_reader **readers;

static int open_volume(struct volume *volume)
{
	auto_close int fd = open(volume->path, O_RDONLY | O_CLOEXEC);
	struct error err;

	if (fd < 0)
		return -1;
	volume->image = squashfs_open(fd, volume->offset, &err);
	if (volume->image != NULL)
		return take_fd(&fd);
	if (!atomic_exchange(&volume->complained, true))
		say_error("%s: %s", volume->path, err.text);
	return errno = EIO, -1;
}

static bool is_open(struct volume *volume)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	if (volume->image != NULL)
		return true;
	pthread_mutex_lock(&lock);

	bool opened = volume->image != NULL || open_volume(volume) >= 0;

	pthread_mutex_unlock(&lock);
	return opened;
}

struct squashfs_reader *volumes_reader(const struct volumes *volumes, size_t index)
{
	if (!readers)
		readers = allocate(volumes->count * sizeof(struct squashfs_reader *));
	if (!readers[index] && is_open(&volumes->items[index]))
		readers[index] = squashfs_reader_new(volumes->items[index].image);
	return readers[index];
}

void volumes_leave(const struct volumes *volumes)
{
	for (size_t i = 0; readers && i < volumes->count; i++)
		release_reader(&readers[i]);
	free(readers);
	readers = NULL;
}
