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
#define NEW_THREAD_MILLISECONDS 5

/* This is in memory that berth shares with the probing process. */
struct probe {
	const struct words *paths;
	atomic_size_t next, answers;
	atomic_bool answered[];
};

static void *probe_paths(void *argument)
{
	struct probe *probe = argument;

	for (size_t i; (i = probe->next++) < probe->paths->count;) {
		/* The path is opened, since a stat may be answered from the cache. */
		auto_close int fd = open(format("%s/.", probe->paths->items[i]), O_LIST);

		file_exists(fd, ".");
		probe->answered[i] = true;
		if (++probe->answers == probe->paths->count)
			_exit(0);
	}
	return NULL;
}

/* The process keeps only the pipe open, whose closing tells berth that it is done. It exits by
 * itself if it can. */
static _Noreturn void run_probe_process(struct probe *probe, int done)
{
	pthread_t thread;

	dup2(done, STDIN_FILENO);
	/* The thread starts first, because closing a file on a dead server hangs too. */
	pthread_create(&thread, NULL, probe_paths, probe);
	descriptors_close_from(STDOUT_FILENO);
	for (int waited = 0; waited < 1000 * LIVENESS_SECONDS; waited += NEW_THREAD_MILLISECONDS) {
		poll(NULL, 0, NEW_THREAD_MILLISECONDS);
		if (probe->next < probe->paths->count)
			pthread_create(&thread, NULL, probe_paths, probe);
	}
	_exit(0);
}

struct words liveness_find_dead(const struct words *paths)
{
	size_t size = sizeof(struct probe) + paths->count * sizeof(atomic_bool);
	struct words dead = { 0 };
	int done[2];

	if (!paths->count || pipe2(done, O_CLOEXEC) < 0)
		return dead;

	auto_close int ours = done[0];
	struct probe *probe =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = probe == MAP_FAILED ? -1 : fork();

	if (child == 0) {
		probe->paths = paths;
		run_probe_process(probe, done[1]);
	}
	close(done[1]);
	if (child < 0)
		return dead;
	/* waitpid is safe only if every path answered: even SIGKILL may not end a hung process. */
	if (poll(&(struct pollfd){ .fd = ours, .events = POLLIN }, 1, 1000 * LIVENESS_SECONDS) >
		    0 &&
	    probe->answers == paths->count)
		waitpid(child, NULL, 0);
	for (size_t i = 0; i < paths->count && i < probe->next; i++)
		if (!probe->answered[i])
			list_add(&dead, paths->items[i]);
	munmap(probe, size);
	return dead;
}
