#include "runtime/supervise.h"

#include <math.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/scope.h"
#include "runtime/processes.h"

/* No signal tells a subreaper of an orphan whose parent was not its own child. */
#define ORPHAN_POLL_SECONDS 0.05
#define NEVER HUGE_VAL

struct supervisor {
	struct supervision *watch;
	bool command_ended;
	sigset_t passed_on;
	struct processes told; /* stragglers that have had their one signal */
	double term_at, warn_at, kill_at;
};

sigset_t supervise_block_signals(void)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	return before;
}

/* A stopped process would not act on the signal. */
static void ask_to_end(pid_t pid, int signal)
{
	kill(pid, signal);
	kill(pid, SIGCONT);
}

static void account(struct rusage *sum, const struct rusage *usage)
{
	timeradd(&sum->ru_utime, &usage->ru_utime, &sum->ru_utime);
	timeradd(&sum->ru_stime, &usage->ru_stime, &sum->ru_stime);
	sum->ru_inblock += usage->ru_inblock;
	sum->ru_oublock += usage->ru_oublock;
	sum->ru_maxrss = MAX(sum->ru_maxrss, usage->ru_maxrss);
}

/* Returns whether any process of the job is left. */
static bool reap(struct supervisor *self)
{
	struct supervision *watch = self->watch;
	struct rusage usage;
	int status;
	pid_t pid;

	while ((pid = wait4(-1, &status, WNOHANG, &usage)) > 0) {
		if (pid == watch->server) {
			watch->server_died = status != 0;
			watch->server = 0;
			continue;
		}
		account(&watch->usage, &usage);
		if (pid == watch->command) {
			watch->status = status;
			self->command_ended = true;
			self->term_at = self->warn_at = NEVER;
			self->kill_at = MIN(self->kill_at, clock_now() + watch->grace_seconds);
		}
	}
	if (pid < 0 || !self->command_ended || !watch->server)
		return pid == 0;

	scoped(processes_free) struct processes children = processes_children(watch->server);

	return children.count > 0;
}

/*
 * Only those that we have inherited, so that a signal goes down a level at a time: a trainer
 * keeps its workers until it has saved its checkpoint.
 */
static void tell_stragglers(struct supervisor *self)
{
	scoped(processes_free) struct processes children = processes_children(self->watch->server);
	int status = self->watch->status;
	bool died_of_ours = WIFSIGNALED(status) && sigismember(&self->passed_on, WTERMSIG(status));

	for (size_t i = 0; i < children.count; i++) {
		if (processes_contain(&self->told, children.pids[i]))
			continue;
		processes_add(&self->told, children.pids[i]);
		ask_to_end(children.pids[i], died_of_ours ? WTERMSIG(status) : SIGTERM);
	}
}

static void kill_all(struct supervisor *self)
{
	scoped(processes_free) struct processes all = processes_descendants(self->watch->server);

	if (!self->command_ended)
		kill(self->watch->command, SIGKILL);
	for (size_t i = 0; i < all.count; i++)
		kill(all.pids[i], SIGKILL);
	self->watch->stragglers_killed |= !self->watch->out_of_memory;
	/* Again soon, for any that were being forked. */
	self->kill_at = clock_now() + ORPHAN_POLL_SECONDS;
}

/* A job that starts within the grace time of its deadline gets half of what is left. */
static void schedule_warning(struct supervisor *self)
{
	const struct supervision *watch = self->watch;
	double left = watch->deadline - clock_unix();

	self->warn_at = watch->deadline == 0 ? NEVER
					     : clock_now() + (left > watch->grace_seconds
								      ? left - watch->grace_seconds
								      : left / 2);
}

static int as_heard(const struct supervisor *self, int signal)
{
	return signal == SIGTERM && self->watch->hangs_up ? SIGHUP : signal;
}

static void end_in(struct supervisor *self, double seconds)
{
	self->watch->out_of_time = true;
	self->term_at = self->warn_at = NEVER;
	self->kill_at = clock_now() + seconds;
	ask_to_end(self->watch->command, as_heard(self, SIGTERM));
}

static void warn_of_deadline(struct supervisor *self)
{
	struct supervision *watch = self->watch;
	double before = watch->deadline;

	watch->deadline = watch->deadline_source.ask(watch->deadline_source.context);
	if (watch->deadline == 0 || watch->deadline > before) {
		schedule_warning(self);
		return;
	}
	watch->warning_seconds = MAX(watch->deadline - clock_unix(), 0);
	end_in(self, watch->warning_seconds);
}

static void pass_on(struct supervisor *self, int signal)
{
	sigaddset(&self->passed_on, signal);
	if (!self->command_ended)
		kill(self->watch->command, signal);
}

/* Does what is due, and returns when more will be. */
static double enforce(struct supervisor *self)
{
	struct supervision *watch = self->watch;
	double now = clock_now();

	if (now >= self->term_at)
		end_in(self, watch->grace_seconds);
	if (now >= self->warn_at)
		warn_of_deadline(self);
	if (self->command_ended)
		tell_stragglers(self);
	if (now >= watch->watchdog.due && watchdog_sample(&watch->watchdog, watch->server)) {
		watch->out_of_memory = true;
		self->kill_at = now;
	}
	if (now >= self->kill_at)
		kill_all(self);

	double poll_at = now + (self->command_ended ? ORPHAN_POLL_SECONDS : 3600);

	return MIN(MIN(MIN(self->term_at, self->warn_at), self->kill_at),
		   MIN(watch->watchdog.due, poll_at));
}

/* So that the shell sees the whole job stop. Returns on SIGCONT. */
static void stop_self(int signal)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, signal);
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

static void relay(struct supervisor *self, const siginfo_t *info)
{
	int signal = info->si_signo;
	/* The terminal signals the whole group, but a hang-up only the session's leader. */
	bool job_has_it =
		info->si_code == SI_KERNEL && !(signal == SIGHUP && getsid(0) == getpid());

	self->watch->was_told_to_end |= signal == SIGTERM;
	if (signal != SIGCHLD && !job_has_it)
		pass_on(self, as_heard(self, signal));
	/* From berth stop, which brings a grace time. */
	if (signal == SIGTERM && info->si_code == SI_QUEUE)
		self->kill_at = MIN(self->kill_at, clock_now() + info->si_value.sival_int / 1e3);
	if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
		stop_self(signal);
}

void supervise(struct supervision *watch)
{
	struct supervisor self = {
		.watch = watch,
		.term_at = watch->seconds > 0 ? clock_now() + watch->seconds : NEVER,
		.kill_at = NEVER,
	};
	sigset_t all;

	watch->warning_seconds = -1;
	schedule_warning(&self);
	watchdog_start(&watch->watchdog);
	sigemptyset(&self.passed_on);
	sigfillset(&all);
	while (reap(&self)) {
		struct timespec wait = clock_span(enforce(&self) - clock_now());
		siginfo_t info;

		if (sigtimedwait(&all, &info, &wait) > 0)
			relay(&self, &info);
	}
	watchdog_stop(&watch->watchdog);
	processes_free(&self.told);
}
