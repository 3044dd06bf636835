#include "images/store/import_lock.h"

#include <sys/file.h>

#include "images/io/progress.h"
#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define POLL_SECONDS 0.05
#define SILENT_SECONDS 2.0

struct waiting {
	double start, last_heartbeat;
	struct timespec stamp;
	bool announced;
	char holder[128];
};

/* The holder unlinks the file on release, so a lock counts only if the name still leads to it. */
static bool is_still_named(const struct import_lock *lock)
{
	struct stat held, named;

	return fstat(lock->fd, &held) == 0 &&
	       fstatat(lock->directory, lock->path, &named, 0) == 0 && held.st_ino == named.st_ino;
}

static void write_holder(int fd)
{
	char host[65] = "";

	gethostname(host, sizeof host - 1);

	const char *holder = format("process %d on %s\n", getpid(), host);

	if (write_all_at(fd, holder, strlen(holder), 0) == 0)
		progress_set_heartbeat(fd);
}

/* Watches the mtime for changes instead of using its age: the file server's clock may differ. */
static double seconds_without_heartbeat(const struct import_lock *lock, struct waiting *waiting)
{
	struct stat status;

	if (fstat(lock->fd, &status) == 0 &&
	    memcmp(&status.st_mtim, &waiting->stamp, sizeof waiting->stamp) != 0) {
		waiting->stamp = status.st_mtim;
		waiting->last_heartbeat = clock_now();
		file_read_head(lock->directory, lock->path, waiting->holder,
			       sizeof waiting->holder);
		*strchrnul(waiting->holder, '\n') = 0;
	}
	return clock_now() - waiting->last_heartbeat;
}

struct import_lock import_lock_acquire(int directory, const char *key, const char *subject,
				       double stall_seconds)
{
	struct import_lock lock = { directory, format("lock-%016jx", (uintmax_t)text_hash(key, 0)),
				    -1 };
	struct waiting waiting = { .start = clock_now(), .last_heartbeat = clock_now() };

	/*
	 * NFS grants an exclusive lock only on a file open for writing, and shows a new mtime only
	 * after a new open.
	 */
	while ((lock.fd = openat(directory, lock.path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0) {
		if (flock(lock.fd, LOCK_EX | LOCK_NB) == 0) {
			if (is_still_named(&lock)) {
				write_holder(lock.fd);
				return lock;
			}
		} else if (errno != EWOULDBLOCK) {
			break;
		} else if (seconds_without_heartbeat(&lock, &waiting) > stall_seconds) {
			say("%s has made no progress with %s for %g seconds; going ahead without "
			    "it",
			    waiting.holder, subject, stall_seconds);
			break;
		} else if (!waiting.announced && clock_now() - waiting.start > SILENT_SECONDS) {
			say("waiting for %s, which is getting %s", waiting.holder, subject);
			waiting.announced = true;
		}
		close_fd(&lock.fd);
		clock_sleep(POLL_SECONDS);
	}
	close_fd(&lock.fd);
	return lock;
}

void import_lock_release(struct import_lock *lock)
{
	if (lock->fd < 0)
		return;
	progress_set_heartbeat(-1);
	unlinkat(lock->directory, lock->path, 0);
	close_fd(&lock->fd);
}
