#include "runtime/job.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/container.h"
#include "runtime/namespaces.h"
#include "runtime/oci_hooks.h"
#include "runtime/supervise.h"

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void judge(const struct supervision *watch, const struct container_report *report,
		  struct outcome *outcome)
{
	int status = report->init_saw_end ? report->command_status : watch->status;

	*outcome = (struct outcome){
		.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
		.refusal = report->refusal,
		.overlay_refused = report->overlay_refused,
		.server_died = watch->server_died,
		.stragglers_killed = watch->stragglers_killed || report->stragglers_killed,
		.cpu_seconds = seconds_of(watch->user_time) + seconds_of(watch->system_time),
		.peak_memory_bytes = watch->peak_memory_bytes,
	};
	if (report->failure_status) {
		outcome->ended_by = ENDED_BY_ERROR;
		outcome->exit_status = report->failure_status;
	} else if (watch->out_of_memory) {
		outcome->ended_by = ENDED_BY_MEMORY;
		outcome->exit_status = STATUS_MEMORY_LIMIT;
	} else if (watch->out_of_time) {
		outcome->ended_by = ENDED_BY_TIME;
		outcome->exit_status = STATUS_TIME_LIMIT;
	} else if (outcome->signal) {
		outcome->ended_by = ENDED_BY_SIGNAL;
		outcome->exit_status = STATUS_SIGNAL + outcome->signal;
	} else {
		outcome->ended_by = ENDED_BY_EXIT;
		outcome->exit_status = WEXITSTATUS(status);
	}
}

/* The job has its own fate by now, so a failure is only told. */
static void run_outside_hooks(const struct container *container, enum hook_stage stage, pid_t child)
{
	const struct plan *plan = container->plan;
	struct error err;

	if (oci_hooks_at(plan, stage) &&
	    (oci_hooks_write_bundle(plan, container->scratch->path, &err) < 0 ||
	     oci_hooks_run(plan, stage, container->scratch->path, child, &err) < 0))
		say("%s", err.text);
}

static int start_and_supervise(struct container *container, struct scratch *scratch,
			       struct outcome *outcome, struct error *err)
{
	const struct plan *plan = container->plan;
	int flags = CLONE_NEWUSER | CLONE_NEWNS | plan->namespaces;
	double start = clock_now();
	int started[2] = { -1, -1 };
	char nothing;

	if (oci_hooks_at(plan, STAGE_POSTSTART) && pipe2(started, O_CLOEXEC) < 0)
		return fail_errno(err, "prepare for the poststart hooks");
	container->until_exec = started[1];

	/* Not fork and unshare: this way the child is itself the first of a PID namespace. */
	pid_t child = (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);

	if (child < 0)
		return namespaces_explain_refusal(err);
	if (child == 0)
		container_main(container);
	close_fd(&container->server.socket);
	close_fd(&container->until_exec);
	if (started[0] >= 0 && read(started[0], &nothing, 1) == 0 &&
	    !container->report->failure_status)
		run_outside_hooks(container, STAGE_POSTSTART, child);
	close_fd(&started[0]);
	scratch_sweep_meanwhile(scratch);

	struct supervision watch = {
		.command = child,
		.server = container->server.pid,
		.seconds = plan->limits.seconds.value,
		.grace_seconds = plan->limits.grace_seconds.value,
		.memory_bytes = (uint64_t)plan->limits.memory_bytes.value,
		.measure_memory = plan->measure_memory,
	};

	supervise(&watch);
	container->server.pid = watch.server;
	judge(&watch, container->report, outcome);
	outcome->wall_seconds = clock_now() - start;
	scratch->hooks_done = container->report->hooks_done;
	run_outside_hooks(container, STAGE_POSTSTOP, child);
	*err = container->report->error;
	return container->report->failure_status ? -1 : 0;
}

int job_run(const struct plan *plan, struct scratch *scratch, struct outcome *outcome,
	    struct error *err)
{
	struct container container = {
		.plan = plan,
		.scratch = scratch,
		.supervisor = getpid(),
		.server = { .socket = -1 },
		/* Shared memory, unlike a pipe, needs no reader, and exec closes it all the same.
		 */
		.report = mmap(NULL, sizeof *container.report, PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0),
	};

	*outcome = (struct outcome){ .exit_status = STATUS_FAILED };
	if (container.report == MAP_FAILED || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return fail_errno(err, "prepare to supervise the job");
	container.signal_mask = supervise_block_signals();
	if (plan->root.server && image_server_start(plan, &container.server, err) < 0)
		return -1;

	int result = start_and_supervise(&container, scratch, outcome, err);

	image_server_stop(&container.server);
	if (outcome->refusal)
		sigprocmask(SIG_SETMASK, &container.signal_mask, NULL);
	return result;
}
