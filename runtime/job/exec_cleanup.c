#include "runtime/job/exec_cleanup.h"

#include <signal.h>
#include <sys/param.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/host/processes.h"
#include "runtime/state/scratch_layout.h"

#define POLL_SECONDS 0.01
/* An exec session may delay the end of the job by at most this long. */
#define GRACE_SECONDS_MAX 5.0

/* Such a process may be a command of its parent's handler, as when that saves a checkpoint. */
static bool has_parent_in(const struct processes *processes, pid_t pid)
{
	struct process_stat stat;

	return process_read_stat(pid, &stat) && processes_contain(processes, stat.parent);
}

void exec_sessions_end(int scratch, int mounts, double grace_seconds)
{
	double kill_at = clock_now() + MIN(grace_seconds, GRACE_SECONDS_MAX);
	scoped(processes_free) struct processes signalled = { 0 };
	struct stat namespace;

	if (scratch < 0 || !file_exists(scratch, SCRATCH_EXEC_SESSIONS) ||
	    fstat(mounts, &namespace) < 0)
		return;
	/* The wait is bounded, because a process that hangs in a driver or on NFS does not die. */
	for (; clock_now() < kill_at + GRACE_SECONDS_MAX; clock_sleep(POLL_SECONDS)) {
		scoped(processes_free) struct processes left =
			processes_in_mount_namespace(namespace.st_ino);

		if (!left.count)
			return;

		bool is_first_round = !signalled.count;

		for (const pid_t *pid = left.pids; pid < left.pids + left.count; pid++) {
			if (clock_now() >= kill_at)
				kill(*pid, SIGKILL);
			if (processes_contain(&signalled, *pid) ||
			    (!is_first_round && has_parent_in(&left, *pid)))
				continue;
			processes_add(&signalled, *pid);
			kill(*pid, SIGTERM);
			kill(*pid, SIGHUP);
			kill(*pid, SIGCONT);
		}
	}
}
