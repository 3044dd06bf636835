#include "runtime/job/job.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/sandbox_owners.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/workspace_layout.h"
#include "runtime/command/oci_hooks.h"
#include "runtime/emulation/emulator.h"
#include "runtime/job/container.h"
#include "runtime/job/exec_cleanup.h"
#include "runtime/limits/delegation.h"
#include "runtime/root/layers.h"
#include "runtime/root/sandbox.h"
#include "runtime/supervision/monitor.h"
#include "runtime/supervision/orphan_guard.h"

/* The unit of ru_inblock and ru_oublock. */
#define BLOCK_BYTES 512

struct job {
	struct container container;
	struct supervision watch;
	struct monitor monitor;
	struct listener listener;
	struct watchdog watchdog;
	struct memory_sample sample; /* used if the job shares no limit with other ranks */
	pid_t first_process;
	int user_namespace;
	bool cgroup_refused;
	bool in_guard; /* berth was killed, and this process is its orphan guard */
};

/* In a cgroup with neighbours, a kill counts as the job's only if the command died of SIGKILL. */
static void attribute_oom_kills(const struct job *job, int status, struct outcome *outcome)
{
	const struct oom_counter *counter = &job->monitor.oom;
	bool was_killed = WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL
					      : WEXITSTATUS(status) == STATUS_SIGNAL + SIGKILL;
	bool by_berth = job->watch.out_of_memory || outcome->leftovers.were_killed || job->in_guard;
	unsigned kills = job->monitor.oom_kills;

	if (!counter->has_neighbours)
		outcome->oom_kills = kills;
	else if (was_killed && !by_berth)
		outcome->oom_kills = MIN(kills, 1);
	outcome->nearby_oom_kills = kills - outcome->oom_kills;
}

static void fill_outcome(const struct job *job, struct outcome *outcome)
{
	const struct container_report *report = job->container.report;
	const struct supervision *watch = &job->watch;
	int status = report->init_saw_end ? report->command_status : watch->status;

	*outcome = (struct outcome){
		.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
		.refusal = report->root.refusal,
		.overlay_refused = report->root.overlay_refused,
		.covered = *report->root.covered ? text_copy(report->root.covered) : NULL,
		.leftovers = report->init_saw_end ? report->leftovers : watch->leftovers,
		.berth_was_killed = job->in_guard,
		.was_terminated = watch->was_terminated,
		.warning_seconds = watch->warning_seconds,
		.cgroup_refused = job->cgroup_refused,
		.cpu_seconds = clock_seconds_of(watch->usage.ru_utime) +
			       clock_seconds_of(watch->usage.ru_stime),
		.peak_memory_bytes =
			MAX(job->watchdog.peak, (uint64_t)watch->usage.ru_maxrss * KIB),
		.read_bytes = (uint64_t)watch->usage.ru_inblock * BLOCK_BYTES,
		.written_bytes = (uint64_t)watch->usage.ru_oublock * BLOCK_BYTES,
	};
	outcome->leftovers.outlived_kill = watch->leftovers.outlived_kill;
	outcome->leftovers.were_hurried = watch->leftovers.were_hurried;
	attribute_oom_kills(job, status, outcome);
	if (image_server_is_needed(job->container.plan) && !report->failure_status)
		words_add(&outcome->input_errors,
			  image_server_failure(job->container.scratch->locked_dir.fd,
					       watch->server_died));
	if (!report->failure_status)
		overlay_servers_add_failures(&job->container.overlay_servers,
					     &outcome->input_errors);
	if (watch->emulator_status || report->emulator_status)
		words_add(&outcome->input_errors,
			  emulator_complaint(watch->emulator_status | report->emulator_status));
	if (report->failure_status) {
		outcome->ended_by = ENDED_BY_ERROR;
		outcome->exit_status = report->failure_status;
	} else if (watch->out_of_memory || (outcome->oom_kills && !watch->out_of_time)) {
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
	if (!outcome->exit_status && outcome->leftovers.were_working)
		outcome->exit_status = STATUS_FAILED;
	outcome->scratch_room = scratch_room(job->monitor.scratch, outcome->exit_status != 0);
}

/* The job has already started or ended, so a failing hook causes only a message. */
static void run_outside_hooks(const struct job *job, enum hook_stage stage)
{
	const struct plan *plan = job->container.plan;
	const char *bundle = job->container.scratch->path;
	struct error err;

	if (oci_hooks_at(plan, stage) &&
	    (oci_hooks_write_bundle(plan, bundle, &err) < 0 ||
	     oci_hooks_run(plan, stage, bundle, job->first_process, &err) < 0))
		say("%s", err.text);
}

/* This runs while the container builds its root, so that the fork delays nothing. */
static void start_guard(struct job *job)
{
	const struct ranks *ranks = &job->container.ranks;
	int joined = ranks->namespaces.fds[NAMESPACE_USER];
	/* The descriptor stays open to the end, or another namespace could get the same inode. */
	int user = joined >= 0 ? fcntl(joined, F_DUPFD_CLOEXEC, 0)
			       : open(proc_path(job->first_process, "ns/user").text,
				      O_RDONLY | O_CLOEXEC);
	struct stat namespace = { 0 };

	fstat(user, &namespace);
	job->user_namespace = user;
	job->watch.job = (struct job_scope){ getpid(), job->first_process, namespace.st_ino };
	if (job->container.plan->preflight)
		return;
	job->watch.guard = orphan_guard_fork(namespace.st_ino, ranks->registry >= 0);
	job->in_guard = job->watch.guard == 0;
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
	if (monitor_open(&job->monitor, own_cgroup ? own_cgroup : limits->cgroup,
			 &container->to_monitor) < 0)
		return fail_errno(err, "prepare to hear from the container");
	job->first_process = namespaces_fork(container->plan, &container->ranks.namespaces, err);
	if (job->first_process == 0)
		container_main(container);
	if (own_cgroup)
		delegation_leave(limits->cgroup);
	close_fd(&container->server.socket);
	close_fd(&container->to_supervisor);
	close_fd(&container->to_monitor);
	if (job->first_process < 0)
		return -1;
	start_guard(job);
	return 0;
}

static int start_in_new_root(struct job *job, struct scratch *scratch, struct error *err)
{
	struct container *container = &job->container;
	const struct plan *plan = container->plan;
	bool is_rank = container->ranks.registry >= 0,
	     has_poststart = oci_hooks_at(plan, STAGE_POSTSTART);
	int pair[2] = { -1, -1 };
	char nothing;

	if (layers_lock(plan, err) < 0 ||
	    overlay_servers_start(plan, &container->overlay_servers, err) < 0)
		return -1;
	if (image_server_is_needed(plan) && !plan->started_server &&
	    image_server_start(plan, &container->server, err) < 0)
		return -1;
	if ((is_rank || has_poststart) &&
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "prepare to hear from the container");
	container->to_supervisor = pair[1];

	auto_close int from_container = pair[0];
	int result = fork_container(job, err);

	if (result < 0 || job->in_guard)
		return result;
	if (is_rank)
		namespaces_receive(plan, from_container, &container->ranks.namespaces);
	else
		namespaces_hold(plan, job->first_process, &container->ranks.namespaces);
	if (has_poststart && read(from_container, &nothing, 1) == 0 &&
	    !container->report->failure_status)
		run_outside_hooks(job, STAGE_POSTSTART);
	ranks_publish(&container->ranks, scratch->locked_dir.fd);
	scratch_start_sweep(scratch);
	return 0;
}

static int start(struct job *job, struct scratch *scratch, struct error *err)
{
	struct container *container = &job->container;

	if (scratch_create(container->plan, container->ranks.scratch, scratch, err) < 0 ||
	    listener_open(&job->listener, err) < 0)
		return -1;
	if (container->plan->root.is_sandbox &&
	    (container->sandbox_list = sandbox_hold(container->plan->root.path, err)) < 0)
		return -1;
	if (!ranks_joins_root(&container->ranks))
		return start_in_new_root(job, scratch, err);
	ranks_publish(&container->ranks, scratch->locked_dir.fd);
	return fork_container(job, err);
}

static void allow_exec_sessions(const struct job *job)
{
	const struct container *container = &job->container;
	const struct plan *plan = container->plan;
	const struct words own_mounts = container_own_mounts(plan);

	job_state_add(plan->job_state, "root", plan->identity.as_root ? "yes" : NULL);
	job_state_add(plan->job_state, "image_user", plan->identity.image_user);
	job_state_add(plan->job_state, "owner_table",
		      plan->root.is_sandbox  ? path_join(plan->root.path, SANDBOX_OWNER_TABLE)
		      : plan->root.workspace ? path_join(plan->root.workspace, WORKSPACE_OWNERS)
					     : NULL);
	list_each (target, &own_mounts)
		job_state_add(plan->job_state, "own_mount", *target);
	job_state_add(plan->job_state, "directory", plan->directory);
	job_state_add(plan->job_state, "scratch",
		      format("fd/%d", container->scratch->locked_dir.fd));
	job_state_add(plan->job_state, "grace", format("%f", plan->limits.grace_seconds.value));
	job_state_add(plan->job_state, "user_namespace",
		      format("%ju", (uintmax_t)job->watch.job.user_namespace));
	job_state_add(plan->job_state, "command_pid", format("%d", job->first_process));
	namespaces_publish(&container->ranks.namespaces, plan->job_state);
}

static void prepare_watchdog(struct job *job)
{
	const struct plan *plan = job->container.plan;
	const struct limits *limits = &plan->limits;
	struct memory_sample *samples =
		limits->memory_is_shared ? job->container.ranks.samples : NULL;
	bool watches_memory = limits->memory_bytes.enforcer == BY_WATCHDOG || job->cgroup_refused;

	job->watchdog = (struct watchdog){
		.limit = watches_memory ? (uint64_t)limits->memory_bytes.value : 0,
		.measure = plan->measure_memory,
		.samples = samples ? samples : &job->sample,
		.own = samples ? plan->step.rank : 0,
		.count = samples ? plan->step.ranks : 1,
		.places = &job->monitor.memory_places,
	};
	watchdog_start(&job->watchdog);
}

static void supervise_job(struct job *job)
{
	const struct plan *plan = job->container.plan;
	const struct limits *limits = &plan->limits;
	struct supervision *watch = &job->watch;

	watch->server = job->container.server.pid;
	watch->seconds = limits->seconds.enforcer == BY_WATCHDOG ? limits->seconds.value : 0;
	watch->grace_seconds = limits->grace_seconds.value;
	watch->hangs_up = plan->is_shell;
	watch->deadline = limits->deadline.value;
	watch->watchdog = &job->watchdog;
	list_add(&watch->tasks, monitor_task(&job->monitor));
	supervise(watch);
	if (plan->identity.as_root || plan->root.workspace)
		watch->emulator_status |= emulator_await_end();
	if (watch->guard > 0)
		kill(watch->guard, SIGKILL);
	job->container.server.pid = watch->server;
}

/* The image server is not a child of the guard, and ends by itself with the mount. */
static void take_over_from_killed_berth(struct job *job)
{
	job->watch.status = W_EXITCODE(0, SIGKILL);
	job->watch.warning_seconds = -1;
	job->container.server.pid = 0;
}

/* Until the guard is reaped it shares our locks, which ranks use to find out who is the last. */
static void reap_guard(struct job *job)
{
	if (job->watch.guard > 0)
		orphan_guard_reap(job->watch.guard);
	job->watch.guard = 0;
}

static void clean_up(struct job *job, struct scratch *scratch)
{
	const struct limits *limits = &job->container.plan->limits;

	if (limits->memory_bytes.enforcer == BY_CGROUP)
		delegation_sweep(limits->cgroup);

	/*
	 * Keep it open until the exec sessions end, or another namespace could get the same inode.
	 */
	int mounts =
		fcntl(job->container.ranks.namespaces.fds[NAMESPACE_MOUNT], F_DUPFD_CLOEXEC, 0);

	/* Other ranks still use the root. The image server outlives us, and ends with the mount. */
	if (!ranks_leave(&job->container.ranks)) {
		close_fd(&mounts);
		scratch_leave_to_others(scratch);
		return;
	}
	exec_sessions_end(scratch->locked_dir.fd, mounts, limits->grace_seconds.value);
	close_fd(&mounts);
	if (job->first_process > 0)
		run_outside_hooks(job, STAGE_POSTSTOP);
	image_server_await_profile(&job->container.server, scratch->locked_dir.fd);
	image_server_stop(&job->container.server);
	overlay_servers_stop(&job->container.overlay_servers);
}

int job_run(const struct plan *plan, const struct job_services *services, struct scratch *scratch,
	    struct outcome *outcome, struct error *err)
{
	/* Unlike a pipe, shared memory needs no reader, and the exec still unmaps it. */
	struct container_report *report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE,
					       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct job job = {
		.container = { .plan = plan,
			       .scratch = scratch,
			       .server = plan->started_server
						 ? *plan->started_server
						 : (struct image_server){ .socket = -1 },
			       .sandbox_list = -1,
			       .supervisor = getpid(),
			       .to_supervisor = -1,
			       .report = report },
		.watch.deadline_source = services->deadline_source,
		.watch.listener = &job.listener,
		.listener = { services->calls, scratch, .socket = -1 },
		.monitor = { .plan = plan,
			     .scratch = scratch,
			     .watch = &job.watch,
			     .other_helpers = services->helpers,
			     .socket = -1 },
		.user_namespace = -1,
	};

	*scratch = SCRATCH_NONE;
	*outcome = (struct outcome){ .exit_status = STATUS_FAILED };
	if (report == MAP_FAILED || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return fail_errno(err, "prepare to supervise the job");
	array_each (task, services->tasks)
		if (task->run)
			list_add(&job.watch.tasks, *task);
	if (services->meter)
		services->meter->watch = &job.watch;
	/* Each open directory takes 32 KiB, so the default makes the heap shrink and regrow. */
	mallopt(M_TRIM_THRESHOLD, MIB);
	/* The sweeper would otherwise map an arena of its own while the container starts. */
	mallopt(M_ARENA_MAX, 1);
	ranks_join(plan, &job.container.ranks);
	job.container.signal_mask = supervise_block_signals();

	double started_at = clock_now();
	int result = start(&job, scratch, err);

	if (result == 0) {
		prepare_watchdog(&job);
		if (job.in_guard) {
			take_over_from_killed_berth(&job);
		} else {
			allow_exec_sessions(&job);
			supervise_job(&job);
		}
		watchdog_stop(&job.watchdog);
		monitor_finish(&job.monitor);
		fill_outcome(&job, outcome);
		outcome->wall_seconds = clock_now() - started_at;
		*err = report->error;
	}
	listener_close(&job.listener);
	job_state_add(plan->job_state, outcome->refusal ? "ready" : "ended",
		      outcome->refusal ? "" : "yes");
	if (job.container.ranks.registry >= 0)
		reap_guard(&job);
	clean_up(&job, scratch);
	reap_guard(&job);
	sandbox_release(&job.container.sandbox_list);
	close_fd(&job.monitor.socket);
	close_fd(&job.user_namespace);
	if (outcome->refusal || plan->preflight)
		sigprocmask(SIG_SETMASK, &job.container.signal_mask, NULL);
	result = report->failure_status ? -1 : result;
	munmap(report, sizeof *report);
	return result;
}
