#include "runtime/base/coprocess.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>

#include "runtime/base/clock.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define CHUNK (16 * KIB)

int coprocess_start(struct spawn spawn, struct spawned *child, struct error *err)
{
	struct timeval timeout = { .tv_sec = (time_t)spawn.seconds + 1 };
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "start %s", spawn.argv[0]);

	auto_close int ours = pair[0];
	auto_close int theirs = pair[1];

	setsockopt(ours, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
	*child = (struct spawned){ spawn_program(spawn, theirs, theirs), -1,
				   .seconds = spawn.seconds };
	if (child->pid < 0)
		return fail_errno(err, "start %s", spawn.argv[0]);
	child->output = take_fd(&ours);
	return 0;
}

void coprocess_send(struct spawned *child, const char *line)
{
	const char *whole = format("%s\n", line);

	for (size_t left = strlen(whole); left;) {
		ssize_t sent = send(child->output, whole, left, MSG_NOSIGNAL);

		if (sent < 0)
			return;
		whole += sent;
		left -= (size_t)sent;
	}
}

static int give_up(struct spawned *child)
{
	coprocess_end(child);
	return -1;
}

int coprocess_receive(struct spawned *child, struct error *err)
{
	double deadline = clock_now() + child->seconds;
	auto_free char *data = NULL;
	size_t size = 0;

	do {
		struct timespec wait = clock_span(deadline - clock_now());

		if (TEMP_FAILURE_RETRY(ppoll(&(struct pollfd){ child->output, .events = POLLIN }, 1,
					     &wait, NULL)) <= 0) {
			error_set(err, "it did not answer within %g seconds", child->seconds);
			return give_up(child);
		}
		data = reallocate(data, size + CHUNK);

		/*
		 * Peek first, because the next answer may have arrived too and must stay in the
		 * socket.
		 */
		ssize_t got = recv(child->output, data + size, CHUNK, MSG_PEEK);
		const char *end = got > 0 ? memchr(data + size, '\n', (size_t)got) : NULL;

		if (got > 0)
			got = read(child->output, data + size,
				   end ? (size_t)(end + 1 - data) - size : (size_t)got);
		if (got <= 0)
			return spawn_finish(child, err);
		if ((size += (size_t)got) > SPAWN_ANSWER_MAX) {
			error_set(err, "its answer is longer than %zu MiB", SPAWN_ANSWER_MAX / MIB);
			return give_up(child);
		}
	} while (data[size - 1] != '\n');
	child->answer = (struct bytes){ text_span(data, size), size };
	return 0;
}

void coprocess_end(struct spawned *child)
{
	if (child->output < 0)
		return;
	/* Without this, the dying program would preempt us while it exits. */
	sched_setscheduler(child->pid, SCHED_BATCH, &(struct sched_param){ 0 });
	kill(getpgid(child->pid) == child->pid ? -child->pid : child->pid, SIGKILL);
	close_fd(&child->output);
}
