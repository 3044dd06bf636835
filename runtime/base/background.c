#include "runtime/base/background.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>

#include "runtime/base/clock.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

enum { LIFE_SECONDS = 120, ANSWER_FD = STDERR_FILENO + 1 };

static void leave_caller(int answer)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	sigset_t blocked;

	/* The signal that ends a job must not end the work that follows from it. */
	sigfillset(&blocked);
	sigdelset(&blocked, SIGALRM);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	signal(SIGALRM, SIG_DFL);
	alarm(LIFE_SECONDS);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	dup3(answer, ANSWER_FD, O_CLOEXEC);
	descriptors_close_from(ANSWER_FD + 1);
}

void background_start(struct background *self, const char *(*work)(const void *context),
		      const void *context)
{
	int ends[2];

	*self = (struct background){ .answer = -1 };
	if (pipe2(ends, O_CLOEXEC) < 0)
		return;

	pid_t pid = fork();

	if (pid == 0) {
		leave_caller(ends[1]);

		const char *result = work(context);

		if (result)
			write_all(ANSWER_FD, result, strnlen(result, PIPE_BUF));
		_exit(0);
	}
	close(ends[1]);
	if (pid > 0)
		*self = (struct background){ pid, .answer = ends[0] };
	else
		close(ends[0]);
}

bool background_wait(struct background *self, double seconds)
{
	struct pollfd wanted = { .fd = self->answer, .events = POLLIN };
	const struct timespec wait = clock_span(seconds);
	char text[PIPE_BUF];

	if (!self->pid)
		return true;
	if (ppoll(&wanted, 1, &wait, NULL) <= 0)
		return false;

	ssize_t size = read(self->answer, text, sizeof text);

	self->result = size > 0 ? text_span(text, (size_t)size) : NULL;
	self->pid = 0;
	close_fd(&self->answer);
	return true;
}
