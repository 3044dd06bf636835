#include "images/mount/failures.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "images/index/catalog.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/server_status.h"
#include "runtime/base/text.h"

static int status_file;

static int set_serving(char value)
{
	return write_all_at(status_file, &value, 1, offsetof(struct server_status, is_serving));
}

int failures_begin(int status)
{
	status_file = status;
	/* If the file cannot be locked, only the berth that started us notices our death. */
	return fcntl(status, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0 ? 0
										: set_serving(1);
}

void failures_end(void)
{
	set_serving(0);
}

static const char *cause_of(int read_failure)
{
	if (!read_failure)
		return "is corrupt";
	if (read_failure == ESTALE)
		return "was deleted or changed under the job, as after a cp over it";
	return format("cannot be read: %s", strerror(read_failure));
}

static const char *describe(const struct volume *volume)
{
	const char *path = volume->path, *version = path_parent(path_parent(path));
	int failure = volume->file ? backing_file_failure(volume->file) : volume->open_failure;
	const char *cause = cause_of(failure);

	if (failure == ENOTCONN || failure == ETIMEDOUT || failure == ECONNABORTED)
		return format("%s %s; run the job again when its file server is back", path, cause);

	if (!ends_with(path, "/" VERSION_DATA "/" VERSION_PACK))
		return format("%s %s; check it with berth image verify, and pull or copy it again",
			      path, cause);
	return format("%s %s; check it with berth dataset verify %s@%s, and use another version or "
		      "have it published again",
		      path, cause, path_name(path_parent(version)), path_name(version));
}

static void *print_failure(void *text)
{
	say_error("a read by the job fails: %s", (const char *)text);
	return NULL;
}

void failures_report(struct volume *volume)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct server_status status;
	const char *text = NULL;
	pthread_t thread;

	pthread_mutex_lock(&lock);
	if (!volume->reported)
		text = describe(volume);
	volume->reported = true;
	if (text && !*status.failure) {
		snprintf(status.failure, sizeof status.failure, "%s", text);
		/* If the failure cannot be recorded, exit: berth notices that too. */
		if (write_all_at(status_file, status.failure, sizeof status.failure,
				 offsetof(struct server_status, failure)) < 0)
			_exit(STATUS_FAILED);
	}
	pthread_mutex_unlock(&lock);
	/*
	 * A job that splices the file into the pipe that is our stderr holds the pipe's lock until
	 * it gets our FUSE reply. So print on another thread, and wait for it only briefly.
	 */
	if (text && pthread_create(&thread, NULL, print_failure, (void *)text) == 0 &&
	    pthread_timedjoin_np(thread, NULL, &(struct timespec){ .tv_sec = time(NULL) + 2 }) != 0)
		pthread_detach(thread);
}
