#include "runtime/job.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/container.h"
#include "runtime/eviction.h"
#include "runtime/limits/delegation.h"
#include "runtime/oci_hooks.h"
#include "runtime/root/layers.h"

/* The unit of ru_inblock and ru_oublock. */
#define BLOCK_BYTES 512

struct job {
	struct container container;
	struct supervision watch;
	struct tally tally; /* if it shares no limit */
	const char *cgroup; /* that the job is in, or NULL if that is of no interest */
	bool cgroup_refused;
	unsigned earlier_oom_kills;
};

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void judge(const struct job *job, struct outcome *outcome)
{
	const struct container_report *report = job->container.report;
	const struct supervision *watch = &job->watch;
	int status = report->init_saw_end ? report->command_status : watch->status;

	*outcome = (struct outcome){
		.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
		.refusal = report->refusal,
		.overlay_refused = report->overlay_refused,
		.server_died = watch->server_died,
		.stragglers_killed = watch->stragglers_killed || report->stragglers_killed,
		.was_told_to_end = watch->was_told_to_end,
		.warning_seconds = watch->warning_seconds,
		.cgroup_refused = job->cgroup_refused,
		.oom_kills = cgroup_oom_kills(job->cgroup) - job->earlier_oom_kills,
		.cpu_seconds =
			seconds_of(watch->usage.ru_utime) + seconds_of(watch->usage.ru_stime),
		.peak_memory_bytes =
			MAX(watch->watchdog.peak, (uint64_t)watch->usage.ru_maxrss * KIB),
		.read_bytes = (uint64_t)watch->usage.ru_inblock * BLOCK_BYTES,
		.written_bytes = (uint64_t)watch->usage.ru_oublock * BLOCK_BYTES,
	};
	if (report->failure_status) {
		outcome->ended_by = ENDED_BY_ERROR;
		outcome->exit_status = report->failure_status;
	} else if (watch->out_of_memory || (outcome->oom_kills && status && !watch->out_of_time)) {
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
static void run_outside_hooks(const struct job *job, enum hook_stage stage)
{
	const struct plan *plan = job->container.plan;
	const char *bundle = job->container.scratch->path;
	struct error err;

	if (oci_hooks_at(plan, stage) &&
	    (oci_hooks_write_bundle(plan, bundle, &err) < 0 ||
	     oci_hooks_run(plan, stage, bundle, job->watch.command, &err) < 0))
		say("%s", err.text);
}

static int fork_container(struct job *job, struct error *err)
{
	struct container *container = &job->container;
	const struct limits *limits = &container->plan->limits;
	const char *own_cgroup = NULL;

	if (limits->memory_bytes.enforcer == BY_CGROUP) {
		own_cgroup = delegation_enter(limits->cgroup, (uint64_t)limits->memory_bytes.value);
		job->cgroup_refused = !own_cgroup;
	}
	if (job->cgroup_refused)
		say_detail("make a cgroup beside %s: %s; the watchdog stands in", limits->cgroup,
			   strerror(errno));
	job->cgroup = own_cgroup ? own_cgroup : limits->cgroup;
	job->earlier_oom_kills = cgroup_oom_kills(job->cgroup);
	job->watch.command = namespaces_fork(container->plan, &container->ranks.namespaces, err);
	if (job->watch.command == 0)
		container_main(container);
	if (own_cgroup)
		delegation_step_out(limits->cgroup);
	return job->watch.command < 0 ? -1 : 0;
}

static int start_in_new_root(struct job *job, struct scratch *scratch, struct error *err)
{
	struct container *container = &job->container;
	const struct plan *plan = container->plan;
	bool is_rank = container->ranks.board >= 0,
	     has_poststart = oci_hooks_at(plan, STAGE_POSTSTART);
	int pair[2] = { -1, -1 };
	char nothing;

	if (layers_lock(plan, err) < 0)
		return -1;
	if (image_server_is_needed(plan) && image_server_start(plan, &container->server, err) < 0)
		return -1;
	if ((is_rank || has_poststart) &&
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "prepare to hear from the container");
	container->to_supervisor = pair[1];

	auto_close int from_container = pair[0];
	int result = fork_container(job, err);

	close_fd(&container->server.socket);
	close_fd(&container->to_supervisor);
	if (result < 0)
		return -1;
	if (is_rank)
		namespaces_receive(plan, from_container, &container->ranks.namespaces);
	else
		namespaces_hold(plan, job->watch.command, &container->ranks.namespaces);
	if (has_poststart && read(from_container, &nothing, 1) == 0 &&
	    !container->report->failure_status)
		run_outside_hooks(job, STAGE_POSTSTART);
	ranks_settle(&container->ranks, scratch->claim.fd);
	scratch_sweep_meanwhile(scratch);
	return 0;
}

static int start(struct job *job, struct scratch *scratch, struct error *err)
{
	struct container *container = &job->container;

	if (scratch_create(container->plan, container->ranks.scratch, scratch, err) < 0)
		return -1;
	if (!ranks_joins_root(&container->ranks))
		return start_in_new_root(job, scratch, err);
	ranks_settle(&container->ranks, scratch->claim.fd);
	return fork_container(job, err);
}

static void invite_guests(const struct job *job)
{
	const struct container *container = &job->container;
	const struct plan *plan = container->plan;

	posting_add(plan->posting, "root", plan->identity.as_root ? "yes" : NULL);
	posting_add(plan->posting, "directory", plan->directory);
	posting_add(plan->posting, "scratch", format("fd/%d", container->scratch->claim.fd));
	posting_add(plan->posting, "grace", format("%f", plan->limits.grace_seconds.value));
	posting_add(plan->posting, "server", format("%d", container->server.pid));
	posting_add(plan->posting, "command_pid", format("%d", job->watch.command));
	namespaces_post(&container->ranks.namespaces, plan->posting);
}

static void watch_over(struct job *job)
{
	const struct plan *plan = job->container.plan;
	const struct limits *limits = &plan->limits;
	struct tally *tallies = limits->memory_is_shared ? job->container.ranks.tallies : NULL;
	bool watches_memory = limits->memory_bytes.enforcer == BY_WATCHDOG || job->cgroup_refused;
	struct supervision *watch = &job->watch;

	watch->server = job->container.server.pid;
	watch->seconds = limits->seconds.enforcer == BY_WATCHDOG ? limits->seconds.value : 0;
	watch->grace_seconds = limits->grace_seconds.value;
	watch->hangs_up = plan->is_shell;
	watch->deadline = limits->deadline.value;
	watch->watchdog = (struct watchdog){
		.limit = watches_memory ? (uint64_t)limits->memory_bytes.value : 0,
		.measure = plan->measure_memory,
		.tallies = tallies ? tallies : &job->tally,
		.own = tallies ? plan->step.rank : 0,
		.count = tallies ? plan->step.ranks : 1,
	};
	supervise(watch);
	job->container.server.pid = watch->server;
}

static void clean_up(struct job *job, struct scratch *scratch)
{
	const struct limits *limits = &job->container.plan->limits;

	if (limits->memory_bytes.enforcer == BY_CGROUP)
		delegation_sweep(limits->cgroup);

	/* Held until the guests have gone, or another namespace could get its number. */
	int mounts =
		fcntl(job->container.ranks.namespaces.fds[NAMESPACE_MOUNT], F_DUPFD_CLOEXEC, 0);

	/* The image's server then outlives us, and ends with the mount. */
	if (!ranks_leave(&job->container.ranks)) {
		close_fd(&mounts);
		scratch_leave_to_others(scratch);
		return;
	}
	guests_evict(scratch->claim.fd, mounts, limits->grace_seconds.value);
	close_fd(&mounts);
	if (job->watch.command > 0)
		run_outside_hooks(job, STAGE_POSTSTOP);
	image_server_stop(&job->container.server);
}

int job_run(const struct plan *plan, struct deadline_source deadline_source,
	    struct scratch *scratch, struct outcome *outcome, struct error *err)
{
	/* Shared memory, unlike a pipe, needs no reader, and exec closes it all the same. */
	struct container_report *report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE,
					       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct job job = {
		.container = { .plan = plan,
			       .scratch = scratch,
			       .server.socket = -1,
			       .supervisor = getpid(),
			       .to_supervisor = -1,
			       .report = report },
		.watch.deadline_source = deadline_source,
	};

	*scratch = (struct scratch){ .claim.fd = -1 };
	*outcome = (struct outcome){ .exit_status = STATUS_FAILED };
	if (report == MAP_FAILED || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return fail_errno(err, "prepare to supervise the job");
	ranks_arrive(plan, &job.container.ranks);
	job.container.signal_mask = supervise_block_signals();

	double started_at = clock_now();
	int result = start(&job, scratch, err);

	if (result == 0) {
		invite_guests(&job);
		watch_over(&job);
		judge(&job, outcome);
		outcome->wall_seconds = clock_now() - started_at;
		*err = report->error;
	}
	posting_add(plan->posting, outcome->refusal ? "ready" : "ended",
		    outcome->refusal ? "" : "yes");
	clean_up(&job, scratch);
	if (outcome->refusal || plan->rehearsal)
		sigprocmask(SIG_SETMASK, &job.container.signal_mask, NULL);
	return result < 0 || report->failure_status ? -1 : 0;
}
