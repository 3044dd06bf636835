#include "runtime/container.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "runtime/affinity.h"
#include "runtime/base/spawn.h"
#include "runtime/command.h"
#include "runtime/env_scripts.h"
#include "runtime/namespaces.h"
#include "runtime/privileges.h"
#include "runtime/rootfs.h"
#include "runtime/supervise.h"

/*
 * The first process of a PID namespace gets only the signals that it handles, so it must not
 * be the command. It stays behind as init, and only its child returns.
 */
static int fork_from_init(const struct container *container, struct error *err)
{
	supervise_block_signals();

	struct supervision watch = {
		.command = fork(),
		.grace_seconds = container->plan->limits.grace_seconds.value,
	};

	if (watch.command < 0)
		return fail_errno(err, "start the command in the PID namespace");
	if (watch.command == 0)
		return sigprocmask(SIG_SETMASK, &container->signal_mask, NULL);
	prctl(PR_SET_NAME, "berth-init");
	supervise(&watch);
	container->report->command_status = watch.status;
	container->report->stragglers_killed = watch.stragglers_killed;
	container->report->init_saw_end = true;
	_exit(0);
}

/* Comes back only on failure, with the status to exit with. */
static int start(struct container *container, struct error *err)
{
	const struct plan *plan = container->plan;
	struct environment environment = plan->environment;
	struct command command;

	die_with_parent(container->supervisor);
	sigprocmask(SIG_SETMASK, &container->signal_mask, NULL);
	if (namespaces_set_up(plan, err) < 0 || rootfs_enter(container, err) < 0 ||
	    affinity_apply(plan, err) < 0)
		return STATUS_FAILED;
	if (plan->root.run_env_scripts && env_scripts_run(&environment, err) < 0)
		return STATUS_FAILED;
	/* Before the capabilities go: a script from Windows takes a mount. */
	if (command_prepare(&plan->command, &environment, &command, err) < 0)
		return command.failure_status;
	if (privileges_drop(err) < 0)
		return STATUS_FAILED;
	if ((plan->namespaces & CLONE_NEWPID) && fork_from_init(container, err) < 0)
		return STATUS_FAILED;
	command_exec(&command, &environment, err);
	return command.failure_status;
}

_Noreturn void container_main(struct container *container)
{
	struct container_report *report = container->report;

	report->failure_status = start(container, &report->error);
	_exit(report->failure_status);
}
