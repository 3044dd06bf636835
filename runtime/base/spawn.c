#include "runtime/base/spawn.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define ANSWER_MAX (16 * MIB)

void die_with_parent(pid_t parent)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* The first process of a PID namespace sees its parent as 0. */
	if (getppid() != parent && getppid() != 0)
		_exit(STATUS_FAILED);
}

int spawn_start(const char *const *argv, const char *input, struct spawned *child,
		struct error *err)
{
	/* A file, not a pipe: the program may answer without reading, and nobody blocks. */
	auto_close int request = memfd_create("request", MFD_CLOEXEC);
	int output[2], failure_pipe[2], number;
	pid_t parent = getpid();

	if (request < 0 || write_all_at(request, input, strlen(input), 0) < 0 ||
	    pipe2(output, O_CLOEXEC) < 0 || pipe2(failure_pipe, O_CLOEXEC) < 0)
		return fail_errno(err, "start %s", argv[0]);
	*child = (struct spawned){ .pid = fork(), .output = output[0] };
	number = errno;
	if (child->pid == 0) {
		die_with_parent(parent);
		if (dup2(request, STDIN_FILENO) >= 0 && dup2(output[1], STDOUT_FILENO) >= 0)
			execvp(argv[0], (char *const *)argv);
		write_all(failure_pipe[1], &errno, sizeof errno);
		_exit(STATUS_NOT_FOUND);
	}
	close(output[1]);
	close(failure_pipe[1]);

	bool started = child->pid > 0 && read(failure_pipe[0], &number, sizeof number) == 0;

	close(failure_pipe[0]);
	if (started)
		return 0;
	close_fd(&child->output);
	if (child->pid > 0)
		waitpid(child->pid, NULL, 0);
	errno = number;
	return fail_errno(err, "start %s", argv[0]);
}

static int collect_answer(struct spawned *child, double deadline, struct error *err)
{
	auto_free char *data = NULL;
	size_t size = 0;
	ssize_t got;

	do {
		struct pollfd wanted = { .fd = child->output, .events = POLLIN };
		struct timespec left = clock_span(deadline - clock_now());

		if (TEMP_FAILURE_RETRY(ppoll(&wanted, 1, &left, NULL)) == 0)
			return 0;
		data = reallocate(data, size + 64 * KIB);
		got = TEMP_FAILURE_RETRY(read(child->output, data + size, 64 * KIB));
		if (got < 0)
			return fail_errno(err, "read its answer");
		size += (size_t)got;
		if (size > ANSWER_MAX)
			return fail(err, "its answer is longer than %zu MiB", ANSWER_MAX / MIB);
	} while (got);
	child->answer = (struct bytes){ text_span(data, size), size };
	return 0;
}

/* Polls, as a program can close its output and then hang. */
static bool reap_before(struct spawned *child, double deadline)
{
	double pause = 20e-6;

	while (waitpid(child->pid, &child->status, WNOHANG) == 0) {
		if (clock_now() > deadline)
			return false;
		clock_sleep(pause);
		pause = MIN(2 * pause, 0.02);
	}
	return true;
}

int spawn_finish(struct spawned *child, double seconds, struct error *err)
{
	double deadline = clock_now() + (seconds > 0 ? seconds : 1e9);
	int result = collect_answer(child, deadline, err);

	close_fd(&child->output);
	if (result < 0 || !child->answer.data || !reap_before(child, deadline)) {
		kill(child->pid, SIGKILL);
		reap_before(child, clock_now() + 1);
		return result < 0 ? -1 : fail(err, "it did not finish within %g seconds", seconds);
	}
	if (WIFSIGNALED(child->status))
		return fail(err, "it was killed by signal %d (%s)", WTERMSIG(child->status),
			    strsignal(WTERMSIG(child->status)));
	return 0;
}
