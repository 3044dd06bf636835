#include "images/mount/request_loop.h"

#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <poll.h>
#include <stdlib.h>

#include "runtime/base/clock.h"
#include "runtime/base/cpus.h"

#define SPIN_SECONDS 0.001
/* A reply that takes longer than this has waited for the disk, and so will the next few. */
#define SLOW_SECONDS 0.002

enum { SPIN_BACKOFF_FACTOR = 50, SLOW_PERIOD_MILLISECONDS = 20, NO_TIMEOUT = -1 };

void request_loop_init(struct request_loop *loop, struct fuse_session *session)
{
	*loop = (struct request_loop){ .session = session, .have_spare_cpu = cpus_count() > 1 };
	sem_init(&loop->wakeups, 0, 0);
	/* With blocking reads, a thread that lost a race would be woken for every request. */
	fcntl(fuse_session_fd(session), F_SETFL, O_NONBLOCK);
}

static bool poll_request(const struct request_loop *loop, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = fuse_session_fd(loop->session), .events = POLLIN }, 1,
		    milliseconds) != 0;
}

/*
 * While spinning, the thread yields to any other work that wants the CPU. That puts it at the back
 * of the run queue, whereas a thread that had slept would be at the front. So after a long yield it
 * stops spinning for a while.
 */
static void wait_as_first(struct request_loop *loop)
{
	double now = clock_now(), until = now + SPIN_SECONDS;

	while (loop->have_spare_cpu && now >= loop->no_spin_until && now < until) {
		if (poll_request(loop, 0))
			return;
		sched_yield();

		double away = clock_now() - now;

		now += away;
		if (away > SPIN_SECONDS)
			loop->no_spin_until = now + SPIN_BACKOFF_FACTOR * away;
	}
	poll_request(loop, NO_TIMEOUT);
}

static void wait_as_helper(struct request_loop *loop)
{
	/* A request wakes every thread that polls, so one helper is enough. */
	bool has_request = loop->polling++ == 0 && clock_now() < loop->slow_until &&
			   poll_request(loop, SLOW_PERIOD_MILLISECONDS);

	loop->polling--;
	if (has_request)
		return;
	loop->sleeping++;
	sem_wait(&loop->wakeups);
}

static void wake_helper(struct request_loop *loop)
{
	int sleeping = loop->sleeping;

	if (sleeping > 0 &&
	    atomic_compare_exchange_strong(&loop->sleeping, &sleeping, sleeping - 1))
		sem_post(&loop->wakeups);
}

static void handle_request(struct request_loop *loop, const struct fuse_buf *request)
{
	double start = clock_now();

	if (!loop->polling && (start < loop->slow_until || poll_request(loop, 0)))
		wake_helper(loop);
	fuse_session_process_buf(loop->session, request);
	if (clock_now() > start + SLOW_SECONDS)
		loop->slow_until = clock_now() + SLOW_PERIOD_MILLISECONDS / 1e3;
}

int request_loop_run(struct request_loop *loop, bool is_first)
{
	struct fuse_buf request = { 0 };
	int result;

	while ((result = fuse_session_receive_buf(loop->session, &request)) > 0 ||
	       result == -EAGAIN || result == -EINTR) {
		if (result > 0)
			handle_request(loop, &request);
		else if (is_first)
			wait_as_first(loop);
		else
			wait_as_helper(loop);
	}
	/* Each thread that ends wakes the next. */
	sem_post(&loop->wakeups);
	free(request.mem);
	errno = -result;
	return result < 0 ? -1 : 0;
}
