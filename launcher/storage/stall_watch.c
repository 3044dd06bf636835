#include "launcher/storage/stall_watch.h"

#include <signal.h>
#include <unistd.h>

#include "launcher/storage/servers.h"
#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/thread.h"
#include "runtime/base/units.h"
#include "runtime/host/processes.h"

/* Reporting has a timeout, as standard error and the report may be on the dead server too. */
enum { REPORT_TIMEOUT_SECONDS = 3 };
#define SAMPLE_SECONDS 0.5

struct stall_report {
	struct stall_watch *watch;
	int status; /* 0 while berth goes on waiting */
	struct error reason;
};

static double seconds_on(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return clock_seconds(time);
}

/* Returns the CPU time of berth and its helpers. It stops growing only if all are blocked. */
static double cpu_seconds_spent(const struct stall_watch *watch)
{
	scoped(processes_free) struct processes children = processes_children_of(getpid());
	double seconds = seconds_on(watch->clock);
	struct process_stat stat;
	clockid_t clock;

	for (size_t i = 0; i < children.count; i++)
		if (process_read_stat(children.pids[i], &stat) && !stat.is_plain_fork &&
		    clock_getcpuclockid(children.pids[i], &clock) == 0)
			seconds += seconds_on(clock);
	return seconds;
}

static void *report_stall(void *argument)
{
	const struct stall_report *stall_report = argument;

	say_error("%s", stall_report->reason.text);
	if (stall_report->status)
		stall_report->watch->policy.on_abort(stall_report->status, &stall_report->reason,
						     stall_report->watch->policy.context);
	return NULL;
}

static void report_with_timeout(struct stall_watch *watch, int status, const char *text)
{
	struct stall_report *stall_report = allocate_permanent(sizeof *stall_report);
	struct timespec until = clock_span(clock_unix() + REPORT_TIMEOUT_SECONDS);
	pthread_t thread;

	*stall_report = (struct stall_report){ .watch = watch, .status = status };
	error_set(&stall_report->reason, "%s", text);
	if (pthread_create(&thread, NULL, report_stall, stall_report) == 0)
		pthread_timedjoin_np(thread, NULL, &until);
}

/* Returns the exit status with which berth should give up, or 0 to go on waiting. */
static int status_for_stall(const struct stall_watch *watch, double since)
{
	static const int fatal[] = { SIGTERM, SIGINT, SIGHUP };
	sigset_t pending;

	sigpending(&pending);
	array_each (signal, fatal)
		if (sigismember(&pending, *signal))
			return STATUS_SIGNAL + *signal;
	if (watch->policy.was_terminated)
		return STATUS_SIGNAL + SIGTERM;
	if (watch->policy.deadline > 0 && clock_now() > watch->policy.deadline)
		return STATUS_TIME_LIMIT;
	return clock_now() > since + watch->policy.timeout_seconds ? STATUS_FAILED : 0;
}

/* Returns when berth uses CPU time again. */
static void follow_stall(struct stall_watch *watch, double spent, const char *outage)
{
	double since = clock_now();

	for (bool is_named = false; cpu_seconds_spent(watch) == spent; is_named = true) {
		int status = status_for_stall(watch, since);

		if (status) {
			report_with_timeout(
				watch, status,
				format("berth gives up, as %s; tell the site's administrators, and "
				       "try again when it is back",
				       outage));
			_exit(status);
		}
		if (!is_named)
			report_with_timeout(
				watch, 0,
				format("%s; berth needs it, and waits for up to %s", outage,
				       human_duration(watch->policy.timeout_seconds).text));
		clock_sleep(SAMPLE_SECONDS / 5);
	}
}

/* The lock is released only during this wait. Returns false if the watch has been stopped. */
static bool await_next_sample(struct stall_watch *watch)
{
	const struct timespec until = clock_span(clock_unix() + SAMPLE_SECONDS);

	while (watch->is_running &&
	       pthread_cond_timedwait(&watch->stopped, &watch->lock, &until) == 0)
		continue;
	return watch->is_running;
}

static void *watch_thread(void *argument)
{
	struct stall_watch *watch = argument;

	pthread_mutex_lock(&watch->lock);
	for (double before = -1; await_next_sample(watch);) {
		double spent = cpu_seconds_spent(watch);
		const char *outage =
			spent == before ? servers_first_outage(&watch->policy.paths) : NULL;

		if (outage)
			follow_stall(watch, spent, outage);
		before = spent;
	}
	pthread_mutex_unlock(&watch->lock);
	return NULL;
}

void stall_watch_start(struct stall_watch *watch, const struct stall_policy *policy)
{
	if (watch->is_running) {
		pthread_mutex_lock(&watch->lock);
		watch->policy = *policy;
		pthread_mutex_unlock(&watch->lock);
		return;
	}
	*watch = (struct stall_watch){ .policy = *policy,
				       .is_running = true,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .stopped = PTHREAD_COND_INITIALIZER };
	pthread_getcpuclockid(pthread_self(), &watch->clock);
	if (!thread_start(&watch->thread, watch_thread, watch))
		watch->is_running = false;
}

void stall_watch_stop(struct stall_watch *watch)
{
	if (!watch->is_running)
		return;
	pthread_mutex_lock(&watch->lock);
	watch->is_running = false;
	pthread_mutex_unlock(&watch->lock);
	pthread_cond_signal(&watch->stopped);
	pthread_join(watch->thread, NULL);
}
