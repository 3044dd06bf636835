/*
 * The last steps of every process that becomes a user's command, in a job or in an exec session.
 * They finish the environment, choose and prepare the command, drop privileges and call exec.
 */
#pragma once

#include <signal.h>

#include "runtime/base/error.h"
#include "runtime/plan/plan.h"

struct launch {
	/* Only the plan's fields about the command matter here. The root is already built. */
	const struct plan *plan;
	struct environment environment;
	/* The command starts with this signal mask. */
	sigset_t signal_mask;
	/* Under --root, the mount points of the mounts that are not the host's. */
	struct words own_mounts;
	/* Set this if the root is an overlayfs, and the job's changes to it are kept. */
	bool emulates_for_overlay;
	/* Set this if another rank has already printed the plan's hints. */
	bool omits_hints;
	/* Runs without privileges, just before the exec. If it forks, only the child returns. */
	int (*before_exec)(const struct launch *launch, struct error *err);
	void *context;
};

/*
 * Call this inside the job's root and working directory. It returns only after a failure or a
 * preflight, with the status to exit with.
 */
int launch_command(struct launch *launch, struct error *err);
