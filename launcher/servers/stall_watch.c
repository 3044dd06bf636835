#include "launcher/servers/stall_watch.h"

#include <signal.h>
#include <unistd.h>

#include "launcher/servers/servers.h"
#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/processes.h"

/* Standard error and the report may be on the dead server too. */
enum { SPEAKING_SECONDS = 3 };
#define SAMPLE_SECONDS 0.5

struct verdict {
	struct stall_watch *watch;
	int status; /* 0 while berth goes on waiting */
	struct error reason;
};

static double seconds_on(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Of berth and its helpers. It stands still only if all of them wait for one thing. */
static double cpu_seconds_spent(const struct stall_watch *watch)
{
	scoped(processes_free) struct processes children = processes_children_of(watch->process);
	double seconds = seconds_on(watch->clock);
	struct process_stat stat;
	clockid_t clock;

	for (size_t i = 0; i < children.count; i++)
		if (process_read_stat(children.pids[i], &stat) && !stat.is_plain_fork &&
		    clock_getcpuclockid(children.pids[i], &clock) == 0)
			seconds += seconds_on(clock);
	return seconds;
}

static void *speak(void *argument)
{
	const struct verdict *verdict = argument;

	say_error("%s", verdict->reason.text);
	if (verdict->status)
		verdict->watch->last_words(verdict->status, &verdict->reason,
					   verdict->watch->context);
	return NULL;
}

static void announce(struct stall_watch *watch, int status, const char *text)
{
	struct verdict *verdict = lasting(sizeof *verdict);
	struct timespec until = clock_span(clock_unix() + SPEAKING_SECONDS);
	pthread_t thread;

	*verdict = (struct verdict){ .watch = watch, .status = status };
	error_set(&verdict->reason, "%s", text);
	if (pthread_create(&thread, NULL, speak, verdict) == 0)
		pthread_timedjoin_np(thread, NULL, &until);
}

/* The status to give up with, or 0. */
static int status_for_stall(const struct stall_watch *watch, double since)
{
	static const int fatal[] = { SIGTERM, SIGINT, SIGHUP };
	sigset_t pending;

	sigpending(&pending);
	array_each (signal, fatal)
		if (sigismember(&pending, *signal))
			return STATUS_SIGNAL + *signal;
	if (watch->was_told_to_end)
		return STATUS_SIGNAL + SIGTERM;
	if (watch->deadline > 0 && clock_now() > watch->deadline)
		return STATUS_TIME_LIMIT;
	return clock_now() > since + watch->patience_seconds ? STATUS_FAILED : 0;
}

/* Returns when berth moves again. */
static void follow_stall(struct stall_watch *watch, double spent, const char *silence)
{
	double since = clock_now();

	for (bool is_named = false; cpu_seconds_spent(watch) == spent; is_named = true) {
		int status = status_for_stall(watch, since);

		if (status) {
			announce(
				watch, status,
				format("berth gives up, as %s; tell the site's administrators, and "
				       "try again when it is back",
				       silence));
			_exit(status);
		}
		if (!is_named)
			announce(watch, 0,
				 format("%s; berth needs it, and waits for up to %s", silence,
					human_duration(watch->patience_seconds).text));
		clock_sleep(SAMPLE_SECONDS / 5);
	}
}

static void *keep_watch(void *argument)
{
	struct stall_watch *watch = argument;

	for (double before = -1; clock_sleep(SAMPLE_SECONDS), true;) {
		pthread_mutex_lock(&watch->lock);

		double spent = cpu_seconds_spent(watch);
		const char *silence = spent == before ? servers_first_silence(&watch->paths) : NULL;

		if (silence)
			follow_stall(watch, spent, silence);
		before = spent;
		pthread_mutex_unlock(&watch->lock);
	}
	return NULL;
}

void stall_watch_resume(struct stall_watch *watch)
{
	sigset_t all, before;
	pthread_t thread;

	if (watch->process == getpid()) {
		pthread_mutex_unlock(&watch->lock);
		return;
	}
	/* The first time, or in the child of a fork. */
	watch->process = getpid();
	pthread_mutex_init(&watch->lock, NULL);
	pthread_getcpuclockid(pthread_self(), &watch->clock);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, keep_watch, watch) == 0)
		pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void stall_watch_pause(struct stall_watch *watch)
{
	pthread_mutex_lock(&watch->lock);
}
