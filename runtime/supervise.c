#include "runtime/supervise.h"

#include <math.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"
#include "runtime/base/scope.h"
#include "runtime/processes.h"

/* No signal tells a subreaper of an orphan whose parent was not its own child. */
#define ORPHAN_POLL_SECONDS 0.05
#define SAMPLE_SECONDS_MIN 0.05
#define SAMPLE_SECONDS_MAX 2.0
/* The watchdog rests this many times as long as it worked, to stay under 1% of a core. */
#define SAMPLE_REST_FACTOR 150
#define NEVER HUGE_VAL

struct supervisor {
	struct supervision *watch;
	bool command_ended;
	sigset_t passed_on;
	struct processes told; /* stragglers that have had their one signal */
	double term_at, kill_at, sample_at;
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

static void account(struct supervision *watch, const struct rusage *usage)
{
	timeradd(&watch->user_time, &usage->ru_utime, &watch->user_time);
	timeradd(&watch->system_time, &usage->ru_stime, &watch->system_time);
	watch->peak_memory_bytes = MAX(watch->peak_memory_bytes, (uint64_t)usage->ru_maxrss * KIB);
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
		account(watch, &usage);
		if (pid == watch->command) {
			watch->status = status;
			self->command_ended = true;
			self->term_at = NEVER;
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

static double thread_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return clock_seconds(used);
}

static void sample_memory(struct supervisor *self)
{
	struct supervision *watch = self->watch;
	double start = thread_seconds();
	scoped(processes_free) struct processes all = processes_descendants(watch->server);
	uint64_t limit = watch->memory_bytes ? watch->memory_bytes : UINT64_MAX;
	uint64_t used = processes_memory(
		&all, watch->measure_memory ? MIN(limit, watch->peak_memory_bytes) : limit);
	double rest = SAMPLE_REST_FACTOR * (thread_seconds() - start);

	watch->peak_memory_bytes = MAX(watch->peak_memory_bytes, used);
	self->sample_at = clock_now() + MIN(MAX(rest, SAMPLE_SECONDS_MIN), SAMPLE_SECONDS_MAX);
	if (used > limit) {
		watch->out_of_memory = true;
		self->sample_at = NEVER;
		kill_all(self);
	}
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
	double now = clock_now();

	if (now >= self->term_at) {
		self->watch->out_of_time = true;
		self->term_at = NEVER;
		self->kill_at = now + self->watch->grace_seconds;
		ask_to_end(self->watch->command, SIGTERM);
	}
	if (self->command_ended)
		tell_stragglers(self);
	if (now >= self->kill_at)
		kill_all(self);
	if (now >= self->sample_at)
		sample_memory(self);

	double poll_at = now + (self->command_ended ? ORPHAN_POLL_SECONDS : 3600);

	return MIN(MIN(self->term_at, self->kill_at), MIN(self->sample_at, poll_at));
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

	if (signal != SIGCHLD && !job_has_it)
		pass_on(self, signal);
	if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
		stop_self(signal);
}

void supervise(struct supervision *watch)
{
	double start = clock_now();
	bool sample = watch->memory_bytes || watch->measure_memory;
	struct supervisor self = {
		.watch = watch,
		.term_at = watch->seconds > 0 ? start + watch->seconds : NEVER,
		.kill_at = NEVER,
		.sample_at = sample ? start + SAMPLE_SECONDS_MIN : NEVER,
	};
	sigset_t all;

	sigemptyset(&self.passed_on);
	sigfillset(&all);
	while (reap(&self)) {
		struct timespec wait = clock_span(enforce(&self) - clock_now());
		siginfo_t info;

		if (sigtimedwait(&all, &info, &wait) > 0)
			relay(&self, &info);
	}
	processes_free(&self.told);
}
