#include "runtime/supervision/orphan_guard.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* The name does not contain "berth", so that pkill -9 berth spares the guard. */
#define PROCESS_NAME "job-guard"
#define POLL_SECONDS 0.01
/* A process that hangs in a driver or on NFS does not die. */
#define TIMEOUT_SECONDS 5

static void wait_for_death_of(pid_t parent)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, SIGCHLD);
	prctl(PR_SET_PDEATHSIG, SIGCHLD);
	while (getppid() == parent)
		sigwaitinfo(&only, NULL);
}

/*
 * A process belongs to another rank if its nearest ancestor outside the namespace is a live berth.
 * An orphan's ancestor is the process that adopted it.
 */
static bool belongs_to_other_rank(pid_t pid, const struct processes *inside, pid_t dead)
{
	struct process_stat stat;

	while (process_read_stat(pid, &stat) && processes_contain(inside, pid))
		pid = stat.parent;
	return pid != dead && equal(stat.name.text, "berth");
}

/* Returns the number of live processes that were signalled. */
static size_t kill_orphans(ino_t user_namespace, bool is_shared, pid_t dead)
{
	scoped(processes_free) struct processes inside =
		processes_in_user_namespace(user_namespace);
	struct process_stat stat;
	size_t count = 0;

	for (size_t i = 0; i < inside.count; i++) {
		pid_t pid = inside.pids[i];

		if (!process_read_stat(pid, &stat) ||
		    (is_shared && belongs_to_other_rank(pid, &inside, dead)))
			continue;
		/* A process whose first thread has ended looks like a zombie. */
		kill(pid, SIGKILL);
		count += stat.state != 'Z';
	}
	return count;
}

pid_t orphan_guard_fork(ino_t user_namespace, bool is_shared)
{
	pid_t parent = getpid();
	/*
	 * A child without an exit signal is invisible to a plain wait. So when the command has
	 * ended, ECHILD shows that nothing is left, and the supervisor need not search /proc.
	 */
	pid_t guard = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);

	if (guard != 0)
		return guard;
	/* A new session protects the guard from a SIGKILL to berth's process group. */
	setsid();
	prctl(PR_SET_NAME, PROCESS_NAME);
	wait_for_death_of(parent);

	double give_up_at = clock_now() + TIMEOUT_SECONDS;

	/*
	 * A search can miss a process that is being forked or adopted, so two in a row must be
	 * empty.
	 */
	for (int empty = 0; empty < 2 && clock_now() < give_up_at; clock_sleep(POLL_SECONDS))
		empty = kill_orphans(user_namespace, is_shared, parent) ? 0 : empty + 1;
	/* After a raw clone glibc has berth's thread id on record, which a real fork corrects. */
	if (fork() > 0)
		_exit(0);
	return 0;
}

void orphan_guard_reap(pid_t guard)
{
	waitpid(guard, NULL, __WALL);
}
