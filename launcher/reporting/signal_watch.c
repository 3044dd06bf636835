#include "launcher/reporting/signal_watch.h"

#include <unistd.h>

#include "runtime/base/spawn.h"
#include "runtime/base/thread.h"

/* Writing the report has a timeout, as its own file server may be the one that is down. */
enum { REPORT_TIMEOUT_SECONDS = 3 };

static void *await_signal(void *argument)
{
	const struct signal_watch *self = argument;
	siginfo_t info;

	while (sigwaitinfo(&self->signals, &info) < 0)
		continue;
	if (info.si_signo == SIGRTMIN)
		return NULL;
	alarm(REPORT_TIMEOUT_SECONDS);
	self->on_abort(info.si_signo, self->context);
	die_of_signal(info.si_signo);
	/* The first process of a pod does not die of its own signal. */
	_exit(STATUS_SIGNAL + info.si_signo);
}

void signal_watch_start(struct signal_watch *self)
{
	static const int fatal[] = { SIGTERM, SIGINT, SIGHUP };
	struct sigaction action;

	sigemptyset(&self->signals);
	sigaddset(&self->signals, SIGRTMIN);
	array_each (signal, fatal)
		if (sigaction(*signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&self->signals, *signal);
	pthread_sigmask(SIG_BLOCK, &self->signals, &self->earlier_mask);
	self->is_watched = thread_start(&self->thread, await_signal, self);
	if (!self->is_watched)
		pthread_sigmask(SIG_SETMASK, &self->earlier_mask, NULL);
}

void signal_watch_stop(struct signal_watch *self)
{
	if (!self->is_watched)
		return;
	pthread_kill(self->thread, SIGRTMIN);
	pthread_join(self->thread, NULL);
	pthread_sigmask(SIG_SETMASK, &self->earlier_mask, NULL);
	self->is_watched = false;
}
