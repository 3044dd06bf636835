#include "runtime/job/container.h"

#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/copy.h"
#include "runtime/base/file.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/command/command.h"
#include "runtime/command/copy_ops.h"
#include "runtime/command/launch.h"
#include "runtime/command/oci_hooks.h"
#include "runtime/limits/affinity.h"
#include "runtime/namespaces/namespaces.h"
#include "runtime/state/job_state.h"
#include "runtime/supervision/monitor.h"
#include "runtime/supervision/supervise.h"

/*
 * The first process of a PID namespace gets only the signals that it handles, so it must not be the
 * command. This process becomes init, and only its child returns.
 */
static int fork_from_init(const struct container *container, struct error *err)
{
	supervise_block_signals();

	struct stat namespace = { 0 };

	stat("/proc/self/ns/user", &namespace);

	struct supervision watch = {
		.job = { getpid(), fork(), namespace.st_ino },
		.grace_seconds = container->plan->limits.grace_seconds.value,
		.hangs_up = container->plan->is_shell,
	};

	if (watch.job.command < 0)
		return fail_errno(err, "start the command in the PID namespace");
	if (watch.job.command == 0)
		return sigprocmask(SIG_SETMASK, &container->signal_mask, NULL);
	close(container->to_supervisor);
	prctl(PR_SET_NAME, container->plan->init_name);
	supervise(&watch);
	container->report->command_status = watch.status;
	container->report->emulator_status = watch.emulator_status;
	container->report->leftovers = watch.leftovers;
	container->report->init_saw_end = true;
	_exit(0);
}

/* File times come from a clock that lags by up to one tick, so this waits until that has passed. */
static void mark_root_ready(const struct scratch *scratch)
{
	struct timespec tick;

	file_write(scratch->locked_dir.fd, SCRATCH_ROOT_READY, "", 0, 0600);
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	clock_sleep(2 * clock_seconds(tick));
}

/* Where overlayfs is refused, the job changes a copy of the image. */
static bool root_is_overlay(void)
{
	struct statfs system;

	return statfs("/", &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static int enter_root(struct container *container, struct launch *launch, struct error *err)
{
	const struct plan *plan = container->plan;
	const struct rootfs_parts parts = { &container->server, &container->overlay_servers,
					    container->sandbox_list };

	if (namespaces_enter(plan, &container->ranks.namespaces, err) < 0 ||
	    (!ranks_joins_root(&container->ranks) &&
	     rootfs_enter(plan, container->scratch, parts, &container->report->root, err) < 0))
		return -1;
	launch->emulates_for_overlay = plan->root.upper && root_is_overlay();
	if (launch->emulates_for_overlay)
		job_state_add(plan->job_state, "emulates_for_overlay", "yes");
	monitor_send_mounts(plan, container->to_monitor);
	if (plan->hostname && sethostname(plan->hostname, strlen(plan->hostname)) < 0)
		return fail_errno(err, "set the host's name to %s", plan->hostname);
	return command_enter_directory(plan->directory, &plan->other_directories,
				       &launch->environment, err);
}

/* Keeps this process alive after the command, so that the job goes on. Only the child returns. */
static int linger(const struct container *container, const struct environment *environment,
		  struct error *err)
{
	int job_state = container->plan->job_state;

	list_each (variable, environment)
		if (variable->value && variable->precedence > FROM_HOST &&
		    variable->precedence != FROM_FLAG)
			job_state_add(job_state, "image_env",
				      format("%s=%s", variable->name, variable->value));

	pid_t child = fork();

	if (child != 0) {
		if (child < 0)
			return fail_errno(err, "start the command");
		close(container->to_supervisor);
		waitpid(child, NULL, 0);
		for (;;)
			pause();
	}
	return 0;
}

static int finish_root(const struct container *container, struct error *err)
{
	const struct plan *plan = container->plan;

	if (oci_hooks_run(plan, STAGE_START_CONTAINER, container->scratch->path, getpid(), err) < 0)
		return -1;
	if (plan->hooks.count || (plan->root.workspace && plan->keeping != KEEP_NOTHING))
		mark_root_ready(container->scratch);
	if (container->ranks.registry >= 0)
		namespaces_send(plan, container->to_supervisor);
	return 0;
}

static int run_copy_ops(const struct plan *plan, struct error *err)
{
	list_each (copy_op, &plan->copy_ops)
		if (copy_op_run(copy_op, COPY_THROUGH_LINKS, err) < 0)
			return fail_within(err, "%s", origin_text(copy_op->origin));
	return 0;
}

static int before_exec(const struct launch *launch, struct error *err)
{
	const struct container *container = launch->context;
	const struct plan *plan = container->plan;

	if (!ranks_joins_root(&container->ranks) && finish_root(container, err) < 0)
		return -1;
	if ((plan->namespaces & CLONE_NEWPID) && plan->init_name &&
	    fork_from_init(container, err) < 0)
		return -1;
	return plan->outlives_command ? linger(container, &launch->environment, err) : 0;
}

struct words container_own_mounts(const struct plan *plan)
{
	struct words targets = { 0 };

	list_each (mount, &plan->mounts)
		if (plan->identity.as_root &&
		    (mount->kind == MOUNT_SCRATCH || mount->kind == MOUNT_TMPFS ||
		     mount->kind == MOUNT_ROOT || mount->has_owners))
			list_add(&targets, mount->target);
	return targets;
}

/* Returns only after a failure or if there is nothing to run, with the status to exit with. */
static int start(struct container *container, struct error *err)
{
	const struct plan *plan = container->plan;
	struct launch launch = {
		.plan = plan,
		.environment = plan->environment,
		.signal_mask = container->signal_mask,
		.own_mounts = container_own_mounts(plan),
		.omits_hints = ranks_joins_root(&container->ranks),
		.before_exec = before_exec,
		.context = container,
	};

	die_with_parent(container->supervisor);
	/* Ctrl-C must be able to interrupt the set-up too. */
	sigprocmask(SIG_SETMASK, &container->signal_mask, NULL);
	if (enter_root(container, &launch, err) < 0 || affinity_apply(plan, err) < 0 ||
	    run_copy_ops(plan, err) < 0)
		return STATUS_FAILED;
	if (!plan->command.count && !plan->entrypoint.words.count)
		return 0;
	return launch_command(&launch, err);
}

_Noreturn void container_main(struct container *container)
{
	struct container_report *report = container->report;

	report->failure_status = start(container, &report->error);
	_exit(report->failure_status);
}
