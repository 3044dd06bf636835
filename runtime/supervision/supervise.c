#include "runtime/supervision/supervise.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/scope.h"
#include "runtime/state/stop_request.h"
#include "runtime/supervision/activity.h"
#include "runtime/supervision/pipe_readers.h"

/* A subreaper gets no signal when it adopts an orphan whose parent was not its direct child. */
#define ORPHAN_POLL_SECONDS 0.05
#define ACTIVITY_POLL_SECONDS 0.1
#define IDLE_SECONDS 1.0
/* A process that hangs in a driver or on a file server may never die. */
#define DYING_SECONDS 20
#define NEVER HUGE_VAL

enum phase {
	COMMAND_RUNS,
	/* The command ended by itself, and the leftover processes may finish their work. */
	LEFTOVERS_FINISH,
	/*
	 * All leftovers except pipe readers are being ended, so that the readers can then finish.
	 */
	WRITERS_END,
	LEFTOVERS_END,
};

struct supervisor {
	struct supervision *watch;
	enum phase phase;
	sigset_t received;
	double interrupted_at; /* when the last SIGTERM, SIGINT, SIGHUP or SIGQUIT came */
	struct activity activity;
	double finish_by; /* when the phase is over */
	bool writers_have_ended;
	/* Pipe readers are remembered, because gzip closes its input before its last write. */
	struct processes readers;
	struct processes signalled; /* leftover processes that have had their one signal */
	double term_at, warn_at, kill_at, give_up_at;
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

static bool died_of_our_signal(const struct supervisor *self)
{
	int status = self->watch->status;

	return WIFSIGNALED(status) && sigismember(&self->received, WTERMSIG(status));
}

static void note_readers(struct supervisor *self, bool (*is_reader)(pid_t))
{
	scoped(processes_free) struct processes all = processes_descendants(&self->watch->job);

	for (size_t i = 0; i < all.count; i++)
		if (!processes_contain(&self->readers, all.pids[i]) && is_reader(all.pids[i]))
			processes_add(&self->readers, all.pids[i]);
}

static void begin_to_end_leftovers(struct supervisor *self)
{
	struct leftovers *leftovers = &self->watch->leftovers;

	if (self->phase == LEFTOVERS_FINISH) {
		bool is_active = clock_now() < self->activity.worked_at + IDLE_SECONDS;

		leftovers->were_active |= is_active;
		leftovers->were_working |= is_active && activity_is_heavy(&self->activity);
	}
	/* Filters are spared, so that a log is complete even after a signal or a limit. */
	if (self->phase != LEFTOVERS_END) {
		self->readers.count = 0;
		note_readers(self, pipe_reader_is_filter);
	}
	self->phase = LEFTOVERS_END;
	self->term_at = self->warn_at = NEVER;
	self->kill_at = MIN(self->kill_at, clock_now() + self->watch->grace_seconds);
}

static void note_end_of_command(struct supervisor *self, int status)
{
	struct supervision *watch = self->watch;
	double now = clock_now();

	watch->status = status;
	watch->job.command = 0;
	/*
	 * A program may handle Ctrl-C and run for hours, so only a recent signal counts as the
	 * cause.
	 */
	if (watch->out_of_time || watch->out_of_memory || died_of_our_signal(self) ||
	    now <= self->interrupted_at + watch->grace_seconds) {
		begin_to_end_leftovers(self);
		return;
	}
	self->phase = LEFTOVERS_FINISH;
	self->finish_by = now + watch->grace_seconds;
	watch->leftovers.were_awaited = true;
}

static void reap_one(struct supervisor *self, pid_t pid)
{
	struct supervision *watch = self->watch;
	bool is_the_jobs = job_scope_has_child(&watch->job, pid);
	bool is_emulator = !is_the_jobs && process_is_emulator(pid);
	struct rusage usage;
	int status;

	if (wait4(pid, &status, 0, &usage) < 0)
		return;
	if (is_the_jobs)
		account(&watch->usage, &usage);
	if (pid == watch->job.command) {
		note_end_of_command(self, status);
	} else if (pid == watch->server) {
		watch->server_died = status != 0;
		watch->server = 0;
	} else if (is_emulator) {
		watch->emulator_status |= status;
	}
}

/* Returns whether any process of the job is left. */
static bool reap(struct supervisor *self)
{
	for (;;) {
		siginfo_t ended = { 0 };

		/* WNOWAIT leaves the child a zombie, so that its namespace can still be read. */
		if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) < 0)
			return false;
		if (!ended.si_pid)
			break;
		reap_one(self, ended.si_pid);
	}
	if (self->phase == COMMAND_RUNS)
		return true;

	scoped(processes_free) struct processes children = processes_children(&self->watch->job);

	return children.count > 0;
}

/* Returns whether this is the first signal that the process gets. */
static bool record_leftover(struct supervisor *self, pid_t pid, int signal)
{
	struct leftovers *leftovers = &self->watch->leftovers;
	struct process_stat stat;

	if (processes_contain(&self->signalled, pid)) {
		array_each (named, leftovers->named)
			if (named->pid == pid && signal == SIGKILL)
				named->signal = signal;
		return false;
	}
	processes_add(&self->signalled, pid);
	if (process_read_stat(pid, &stat) && stat.state != 'Z' &&
	    leftovers->count++ < LEFTOVERS_NAMED_MAX)
		leftovers->named[leftovers->count - 1] =
			(struct leftover){ pid, stat.name, signal };
	return true;
}

/*
 * Signals only our direct children, so that the signal goes down one level at a time: a trainer
 * keeps its workers until it has saved its checkpoint. Returns the number of children that are not
 * pipe readers.
 */
static size_t signal_leftovers(struct supervisor *self, int signal)
{
	scoped(processes_free) struct processes children = processes_children(&self->watch->job);
	size_t count = 0;

	for (size_t i = 0; i < children.count; i++) {
		pid_t pid = children.pids[i];

		if (processes_contain(&self->readers, pid))
			continue;
		if (record_leftover(self, pid, signal) || signal == SIGKILL)
			ask_to_end(pid, signal);
		count++;
	}
	return count;
}

static bool any_of(const struct processes *all, bool (*test)(pid_t))
{
	for (size_t i = 0; i < all->count; i++)
		if (test(all->pids[i]))
			return true;
	return false;
}

static void enter_phase(struct supervisor *self, enum phase phase)
{
	self->phase = phase;
	self->finish_by = clock_now() + self->watch->grace_seconds;
}

static void let_leftovers_finish(struct supervisor *self)
{
	struct activity *activity = &self->activity;
	struct leftovers *leftovers = &self->watch->leftovers;
	bool time_is_up = clock_now() >= self->finish_by;

	if (!time_is_up && clock_now() < activity->sampled_at + ACTIVITY_POLL_SECONDS)
		return;

	scoped(processes_free) struct processes all = processes_descendants(&self->watch->job);

	activity_sample(activity, &all);

	bool is_active = clock_now() < activity->worked_at + IDLE_SECONDS;

	if (!time_is_up && is_active)
		return;
	/*
	 * An idle server or monitor may hold a pipe open, and so keep a compressor from finishing.
	 */
	if (!self->writers_have_ended && !(is_active && activity_is_heavy(activity)) &&
	    any_of(&all, pipe_reader_is)) {
		note_readers(self, pipe_reader_is);
		if (signal_leftovers(self, SIGTERM) > 0) {
			leftovers->were_active = is_active;
			enter_phase(self, WRITERS_END);
			return;
		}
	}
	if (any_of(&all, pipe_reader_has_unread_input)) {
		if (!time_is_up)
			return;
		leftovers->were_working = true;
	}
	begin_to_end_leftovers(self);
	self->readers.count = 0;
}

static void end_writers(struct supervisor *self)
{
	bool time_is_up = clock_now() >= self->finish_by;
	size_t count = signal_leftovers(self, time_is_up ? SIGKILL : SIGTERM);

	self->watch->leftovers.were_killed |= count && time_is_up;
	if (count && clock_now() < self->finish_by + DYING_SECONDS)
		return;
	self->writers_have_ended = true;
	self->activity.worked_at = clock_now();
	enter_phase(self, LEFTOVERS_FINISH);
}

static void kill_all(struct supervisor *self)
{
	struct supervision *watch = self->watch;
	scoped(processes_free) struct processes all = processes_descendants(&watch->job);

	/* Names come first, because one death can end the other processes at once. */
	for (size_t i = 0; i < all.count && !watch->out_of_memory; i++)
		record_leftover(self, all.pids[i], SIGKILL);
	if (watch->job.command)
		kill(watch->job.command, SIGKILL);
	for (size_t i = 0; i < all.count; i++)
		kill(all.pids[i], SIGKILL);
	watch->leftovers.were_killed |= !watch->out_of_memory;
	self->give_up_at = MIN(self->give_up_at, clock_now() + DYING_SECONDS);
	/* Repeat soon, to catch processes that were being forked. */
	self->kill_at = clock_now() + ORPHAN_POLL_SECONDS;
}

/*
 * A job that starts within the grace time of its deadline is warned after half the remaining time.
 */
static void schedule_warning(struct supervisor *self)
{
	const struct supervision *watch = self->watch;
	double left = watch->deadline - clock_unix();

	self->warn_at = watch->deadline == 0 ? NEVER
					     : clock_now() + (left > watch->grace_seconds
								      ? left - watch->grace_seconds
								      : left / 2);
}

static int signal_for_job(const struct supervisor *self, int signal)
{
	return signal == SIGTERM && self->watch->hangs_up ? SIGHUP : signal;
}

static void end_in(struct supervisor *self, double seconds)
{
	struct supervision *watch = self->watch;

	self->term_at = self->warn_at = NEVER;
	self->kill_at = MIN(self->kill_at, clock_now() + seconds);
	if (self->phase == COMMAND_RUNS)
		ask_to_end(watch->job.command, signal_for_job(self, SIGTERM));
	else
		begin_to_end_leftovers(self);
	watch->out_of_time = self->phase == COMMAND_RUNS || watch->leftovers.were_working;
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

/* Returns when the next task is due. */
static double run_tasks(const struct supervision *watch)
{
	double next = NEVER;

	list_each (task, &watch->tasks) {
		if (clock_now() >= task->due)
			task->due = task->run(task->context);
		next = MIN(next, task->due);
	}
	return next;
}

/* Does the work that is due, and returns when more work will be due. */
static double enforce(struct supervisor *self)
{
	struct supervision *watch = self->watch;
	double now = clock_now();

	if (self->phase == LEFTOVERS_FINISH)
		let_leftovers_finish(self);
	else if (self->phase == WRITERS_END)
		end_writers(self);
	if (now >= self->term_at)
		end_in(self, watch->grace_seconds);
	if (now >= self->warn_at)
		warn_of_deadline(self);
	if (self->phase == LEFTOVERS_END && !watch->out_of_memory)
		signal_leftovers(self,
				 died_of_our_signal(self) ? WTERMSIG(watch->status) : SIGTERM);
	if (watch->watchdog && now >= watch->watchdog->due &&
	    watchdog_sample(watch->watchdog, &watch->job)) {
		watch->out_of_memory = true;
		self->kill_at = now;
	}
	if (now >= self->kill_at)
		kill_all(self);

	double next = run_tasks(watch);

	next = MIN(next, now + (self->phase == COMMAND_RUNS ? 3600 : ORPHAN_POLL_SECONDS));
	next = MIN(next, watch->watchdog ? watch->watchdog->due : NEVER);
	return MIN(MIN(self->term_at, self->warn_at), MIN(self->kill_at, next));
}

/* Stops berth too, so that the shell sees the whole job stop. Returns on SIGCONT. */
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
	/* The terminal signals the whole group, but a hang-up reaches only the session's leader. */
	bool job_has_it =
		info->si_code == SI_KERNEL && !(signal == SIGHUP && getsid(0) == getpid());

	/* A SIGIO from elsewhere hides one for a call that comes while it is pending. */
	if (signal == SIGIO && self->watch->listener)
		listener_accept(self->watch->listener);
	if (signal == SIGCHLD || (signal == SIGIO && info->si_code == POLL_IN))
		return;
	self->watch->was_terminated |= signal == SIGTERM;
	sigaddset(&self->received, signal_for_job(self, signal));
	if (!job_has_it && self->phase == COMMAND_RUNS)
		kill(self->watch->job.command, signal_for_job(self, signal));
	if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT) {
		self->interrupted_at = clock_now();
		if (self->phase == LEFTOVERS_FINISH || self->phase == WRITERS_END)
			begin_to_end_leftovers(self);
	}

	double allowed = stop_request_grace_seconds(info);

	self->kill_at = MIN(self->kill_at, clock_now() + allowed);
	/* The request has whole milliseconds. */
	self->watch->leftovers.were_hurried |= allowed + 0.001 < self->watch->grace_seconds;
	if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
		stop_self(signal);
}

void supervise(struct supervision *watch)
{
	struct supervisor self = {
		.watch = watch,
		.term_at = watch->seconds > 0 ? clock_now() + watch->seconds : NEVER,
		.kill_at = NEVER,
		.give_up_at = NEVER,
		.interrupted_at = -NEVER,
	};
	sigset_t all;

	watch->warning_seconds = -1;
	schedule_warning(&self);
	sigemptyset(&self.received);
	sigfillset(&all);
	while (reap(&self)) {
		struct timespec wait = clock_span(enforce(&self) - clock_now());
		siginfo_t info;

		if (sigtimedwait(&all, &info, &wait) > 0)
			relay(&self, &info);
		if (clock_now() > self.give_up_at) {
			watch->leftovers.outlived_kill = true;
			watch->status = watch->job.command ? W_EXITCODE(0, SIGKILL) : watch->status;
			break;
		}
	}
	processes_free(&self.readers);
	processes_free(&self.signalled);
}
