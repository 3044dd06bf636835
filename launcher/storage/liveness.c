#include "launcher/storage/liveness.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "runtime/base/descriptor.h"
#include "runtime/base/directory.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* After this long, a new thread takes over the paths that have not been probed yet. */
#define PATIENCE_MILLISECONDS 5

/* This is in memory that berth shares with the probing process. */
struct inquiry {
	const struct words *paths;
	atomic_size_t next, answers;
	atomic_bool answered[];
};

static void *ask(void *argument)
{
	struct inquiry *inquiry = argument;

	for (size_t i; (i = inquiry->next++) < inquiry->paths->count;) {
		/* The path is opened, since a stat may be answered from the cache. */
		auto_close int fd = open(format("%s/.", inquiry->paths->items[i]), O_LIST);

		file_exists(fd, ".");
		inquiry->answered[i] = true;
		if (++inquiry->answers == inquiry->paths->count)
			_exit(0);
	}
	return NULL;
}

/* The process keeps only the pipe open, whose closing tells berth that it is done. It exits by
 * itself if it can. */
static _Noreturn void become_inquirer(struct inquiry *inquiry, int done)
{
	pthread_t thread;

	dup2(done, STDIN_FILENO);
	/* The thread starts first, because closing a file on a dead server hangs too. */
	pthread_create(&thread, NULL, ask, inquiry);
	descriptors_close_from(STDOUT_FILENO);
	for (int waited = 0; waited < 1000 * LIVENESS_SECONDS; waited += PATIENCE_MILLISECONDS) {
		poll(NULL, 0, PATIENCE_MILLISECONDS);
		if (inquiry->next < inquiry->paths->count)
			pthread_create(&thread, NULL, ask, inquiry);
	}
	_exit(0);
}

struct words liveness_find_dead(const struct words *paths)
{
	size_t size = sizeof(struct inquiry) + paths->count * sizeof(atomic_bool);
	struct words dead = { 0 };
	int done[2];

	if (!paths->count || pipe2(done, O_CLOEXEC) < 0)
		return dead;

	auto_close int ours = done[0];
	struct inquiry *inquiry =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = inquiry == MAP_FAILED ? -1 : fork();

	if (child == 0) {
		inquiry->paths = paths;
		become_inquirer(inquiry, done[1]);
	}
	close(done[1]);
	if (child < 0)
		return dead;
	/* waitpid is safe only if every path answered: even SIGKILL may not end a hung process. */
	if (poll(&(struct pollfd){ .fd = ours, .events = POLLIN }, 1, 1000 * LIVENESS_SECONDS) >
		    0 &&
	    inquiry->answers == paths->count)
		waitpid(child, NULL, 0);
	for (size_t i = 0; i < paths->count && i < inquiry->next; i++)
		if (!inquiry->answered[i])
			list_add(&dead, paths->items[i]);
	munmap(inquiry, size);
	return dead;
}
