#include "runtime/emulation/workers.h"

#include <poll.h>
#include <stdatomic.h>

#include "runtime/base/thread.h"
#include "runtime/emulation/dispatch.h"

enum { CHECK_MILLISECONDS = 50 };

struct workers {
	int listener;
	bool emulates_root;
	atomic_int idle;
};

/* A thread ends if it finishes a call while another thread is waiting for the next. */
static void *work(void *argument)
{
	struct workers *workers = argument;
	struct call call;

	for (;;) {
		if (call_receive(workers->listener, &call) < 0)
			continue;
		workers->idle--;
		call.emulates_root = workers->emulates_root;
		dispatch(&call);
		if (!atomic_compare_exchange_strong(&workers->idle, &(int){ 0 }, 1))
			return NULL;
	}
}

static bool add_worker(struct workers *workers)
{
	pthread_t thread;

	workers->idle++;
	if (thread_start(&thread, work, workers))
		return pthread_detach(thread) == 0;
	workers->idle--;
	return false;
}

int workers_serve(int listener, bool emulates_root)
{
	static struct workers workers;
	/* poll reports a hang-up without being asked, and the calls themselves do not wake it. */
	struct pollfd end = { .fd = listener };

	workers.listener = listener;
	workers.emulates_root = emulates_root;
	listener_wake_synchronously(listener);
	if (!add_worker(&workers))
		return -1;
	while (poll(&end, 1, CHECK_MILLISECONDS) <= 0 || !(end.revents & POLLHUP))
		if (workers.idle == 0)
			add_worker(&workers);
	return 0;
}
