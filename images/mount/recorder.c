#include "images/mount/recorder.h"

#include <pthread.h>
#include <search.h>
#include <sys/mman.h>

#include "runtime/base/clock.h"

static struct {
	pthread_mutex_t lock;
	pthread_cond_t has_grown;
	struct read_log *log;
	void *seen; /* a tree of pointers into the log */
} recorder = { .lock = PTHREAD_MUTEX_INITIALIZER, .has_grown = PTHREAD_COND_INITIALIZER };

int recorder_start(void)
{
	auto_close int fd = memfd_create("read-log", MFD_CLOEXEC);
	void *log = fd < 0 || ftruncate(fd, sizeof *recorder.log) < 0
			    ? MAP_FAILED
			    : mmap(NULL, sizeof *recorder.log, PROT_READ | PROT_WRITE, MAP_SHARED,
				   fd, 0);

	if (log == MAP_FAILED)
		return -1;
	recorder.log = log;
	return take_fd(&fd);
}

const struct read_log *recorder_log(void)
{
	return recorder.log;
}

void recorder_touch(void)
{
	recorder.log->last_read_at = clock_now();
}

void recorder_add(const struct block_read *read)
{
	struct read_log *log = recorder.log;

	pthread_mutex_lock(&recorder.lock);
	if (log->count < READ_LOG_MAX) {
		struct block_read *last = &log->reads[log->count];

		*last = *read;

		const void *const *node = tsearch(last, &recorder.seen, compare_reads);

		log->count += node && *node == last;
	}
	pthread_mutex_unlock(&recorder.lock);
	pthread_cond_broadcast(&recorder.has_grown);
}

void recorder_wait(size_t count, double quiet_seconds)
{
	const struct read_log *log = recorder.log;

	pthread_mutex_lock(&recorder.lock);
	while (log->count <= count)
		pthread_cond_wait(&recorder.has_grown, &recorder.lock);
	pthread_mutex_unlock(&recorder.lock);
	while (clock_now() < log->last_read_at + quiet_seconds)
		clock_sleep(quiet_seconds / 2);
}
