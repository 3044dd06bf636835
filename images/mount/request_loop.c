#include "images/mount/request_loop.h"

#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse_lowlevel.h>
#include <poll.h>
#include <stdlib.h>

#include "runtime/base/clock.h"
#include "runtime/base/cpus.h"

#define LINGER_SECONDS 0.001
/* A reply that takes longer than this has waited for the disk, and so will the next few. */
#define SLOW_SECONDS 0.002

enum { CROWDED_FACTOR = 50, SLOW_SPELL_MILLISECONDS = 20, FOR_EVER = -1 };

void listeners_init(struct listeners *listeners, struct fuse_session *session)
{
	*listeners = (struct listeners){ .session = session, .have_spare_cpu = cpus_count() > 1 };
	sem_init(&listeners->calls, 0, 0);
	/*
	 * With blocking reads, a thread that lost the race for a request would be woken for every
	 * request.
	 */
	fcntl(fuse_session_fd(session), F_SETFL, O_NONBLOCK);
}

static bool request_comes(const struct listeners *listeners, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = fuse_session_fd(listeners->session), .events = POLLIN },
		    1, milliseconds) != 0;
}

/*
 * While spinning, the thread yields to any other work that wants the CPU. That puts it at the back
 * of the run queue, whereas a thread that had slept would be at the front. So after a long yield it
 * stops spinning for a while.
 */
static void wait_as_first(struct listeners *listeners)
{
	double now = clock_now(), until = now + LINGER_SECONDS;

	while (listeners->have_spare_cpu && now >= listeners->crowded_until && now < until) {
		if (request_comes(listeners, 0))
			return;
		sched_yield();

		double away = clock_now() - now;

		now += away;
		if (away > LINGER_SECONDS)
			listeners->crowded_until = now + CROWDED_FACTOR * away;
	}
	request_comes(listeners, FOR_EVER);
}

static void wait_as_helper(struct listeners *listeners)
{
	if (clock_now() < listeners->slow_until &&
	    request_comes(listeners, SLOW_SPELL_MILLISECONDS))
		return;
	listeners->resting++;
	sem_wait(&listeners->calls);
}

static void call_another(struct listeners *listeners)
{
	int resting = listeners->resting;

	if (resting > 0 &&
	    atomic_compare_exchange_strong(&listeners->resting, &resting, resting - 1))
		sem_post(&listeners->calls);
}

static void answer(struct listeners *listeners, const struct fuse_buf *request)
{
	double start = clock_now();

	if (start < listeners->slow_until || request_comes(listeners, 0))
		call_another(listeners);
	fuse_session_process_buf(listeners->session, request);
	if (clock_now() > start + SLOW_SECONDS)
		listeners->slow_until = clock_now() + SLOW_SPELL_MILLISECONDS / 1e3;
}

int listeners_serve(struct listeners *listeners, bool is_first)
{
	struct fuse_buf request = { 0 };
	int result;

	while ((result = fuse_session_receive_buf(listeners->session, &request)) > 0 ||
	       result == -EAGAIN || result == -EINTR) {
		if (result > 0)
			answer(listeners, &request);
		else if (is_first)
			wait_as_first(listeners);
		else
			wait_as_helper(listeners);
	}
	/* Each thread that ends wakes the next. */
	sem_post(&listeners->calls);
	free(request.mem);
	errno = -result;
	return result < 0 ? -1 : 0;
}
