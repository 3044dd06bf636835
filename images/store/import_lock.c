#include "images/store/import_lock.h"

#include <sys/file.h>

#include "images/io/progress.h"
#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

#define POLL_SECONDS 0.05
#define SILENT_SECONDS 2.0

struct waiting {
	double start, last_life;
	struct timespec stamp;
	bool told;
	char holder[128];
};

/* The holder unlinks the file on release, so a lock counts only if the name still leads to it. */
static bool is_still_named(const struct turn *turn)
{
	struct stat held, named;

	return fstat(turn->fd, &held) == 0 &&
	       fstatat(turn->directory, turn->path, &named, 0) == 0 && held.st_ino == named.st_ino;
}

static void sign(int fd)
{
	char host[65] = "";

	gethostname(host, sizeof host - 1);

	const char *holder = format("process %d on %s\n", getpid(), host);

	if (write_all_at(fd, holder, strlen(holder), 0) == 0)
		progress_show_life_on(fd);
}

/* Watches the mtime for changes instead of using its age: the file server's clock may differ. */
static double seconds_without_life(const struct turn *turn, struct waiting *waiting)
{
	struct stat status;

	if (fstat(turn->fd, &status) == 0 &&
	    memcmp(&status.st_mtim, &waiting->stamp, sizeof waiting->stamp) != 0) {
		waiting->stamp = status.st_mtim;
		waiting->last_life = clock_now();
		file_read_head(turn->directory, turn->path, waiting->holder,
			       sizeof waiting->holder);
		*strchrnul(waiting->holder, '\n') = 0;
	}
	return clock_now() - waiting->last_life;
}

struct turn turn_take(int directory, const char *key, const char *subject, double stall_seconds)
{
	struct turn turn = { directory, format("lock-%016jx", (uintmax_t)text_hash(key, 0)), -1 };
	struct waiting waiting = { .start = clock_now(), .last_life = clock_now() };

	/*
	 * NFS grants an exclusive lock only on a file open for writing, and shows a new mtime only
	 * after a new open.
	 */
	while ((turn.fd = openat(directory, turn.path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0) {
		if (flock(turn.fd, LOCK_EX | LOCK_NB) == 0) {
			if (is_still_named(&turn)) {
				sign(turn.fd);
				return turn;
			}
		} else if (errno != EWOULDBLOCK) {
			break;
		} else if (seconds_without_life(&turn, &waiting) > stall_seconds) {
			say("%s has made no progress with %s for %g seconds; going ahead without "
			    "it",
			    waiting.holder, subject, stall_seconds);
			break;
		} else if (!waiting.told && clock_now() - waiting.start > SILENT_SECONDS) {
			say("waiting for %s, which is getting %s", waiting.holder, subject);
			waiting.told = true;
		}
		close_fd(&turn.fd);
		clock_sleep(POLL_SECONDS);
	}
	close_fd(&turn.fd);
	return turn;
}

void turn_end(struct turn *turn)
{
	if (turn->fd < 0)
		return;
	progress_show_life_on(-1);
	unlinkat(turn->directory, turn->path, 0);
	close_fd(&turn->fd);
}
