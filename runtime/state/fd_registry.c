#include "runtime/state/fd_registry.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/text.h"

/* Byte 0 locks the whole registry. Each name has a range above it, with one byte per descriptor. */
#define RANGE ((off_t)1 << 20)
#define NAME_BITS 41

enum { TIMEOUT_SECONDS = 60, BORROW_ATTEMPTS = 200 };

static off_t range_of(const char *name)
{
	return (off_t)(1 + text_hash(name, 0) % (1ULL << NAME_BITS)) * RANGE;
}

static int set_lock(int registry, int command, short type, off_t start, off_t length)
{
	return fcntl(registry, command,
		     &(struct flock){ .l_type = type, .l_start = start, .l_len = length });
}

static void interrupt(int signal)
{
	(void)signal;
}

int fd_registry_lock(int registry)
{
	struct sigaction before;
	sigset_t alarm_only, mask;

	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, &before);
	sigprocmask(SIG_UNBLOCK, &alarm_only, &mask);
	alarm(TIMEOUT_SECONDS);

	int result = set_lock(registry, F_SETLKW, F_WRLCK, 0, 1);

	alarm(0);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	sigaction(SIGALRM, &before, NULL);
	return result;
}

void fd_registry_unlock(int registry)
{
	set_lock(registry, F_SETLK, F_UNLCK, 0, 1);
}

int fd_registry_add(int registry, const char *name, int fd)
{
	return set_lock(registry, F_SETLK, F_RDLCK, range_of(name) + fd, 1);
}

static bool find(int registry, const char *name, struct flock *entry)
{
	*entry = (struct flock){ .l_type = F_WRLCK, .l_start = range_of(name), .l_len = RANGE };
	return fcntl(registry, F_GETLK, entry) == 0 && entry->l_type != F_UNLCK;
}

bool fd_registry_has(int registry, const char *name)
{
	struct flock entry;

	return find(registry, name, &entry);
}

int fd_registry_borrow(int registry, const char *name)
{
	struct flock entry;

	/* A process that is being killed loses its descriptors a moment before its locks. */
	for (int attempt = 0; find(registry, name, &entry); attempt++) {
		int fd = open(format("/proc/%d/fd/%d", entry.l_pid, (int)(entry.l_start % RANGE)),
			      O_RDONLY | O_CLOEXEC);

		if (fd >= 0)
			return fd;
		if (attempt == BORROW_ATTEMPTS)
			return errno = EACCES, -1;
		clock_sleep(0.005);
	}
	return errno = ENOENT, -1;
}
