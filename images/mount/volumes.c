#include "images/mount/volumes.h"

#include <pthread.h>

static _Thread_local struct squashfs_reader **readers;

static bool open_volume(struct volume *volume)
{
	struct error ignored;

	volume->file = backing_file_from_path(volume->path, volume->offset);
	if (volume->file == NULL)
		volume->open_failure = errno;
	else
		volume->image = squashfs_open_file(volume->file, &ignored);
	/* Always report EIO: ENOENT would tell the job that the squashfs has no such file. */
	errno = EIO;
	return volume->image != NULL;
}

static bool is_open(struct volume *volume)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	if (volume->image != NULL)
		return true;
	pthread_mutex_lock(&lock);

	bool opened = volume->image != NULL || open_volume(volume);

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

void volumes_free_readers(const struct volumes *volumes)
{
	for (size_t i = 0; readers && i < volumes->count; i++)
		release_reader(&readers[i]);
	free(readers);
	readers = NULL;
}
