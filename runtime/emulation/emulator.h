/*
 * Root emulation. A job has one real uid, and under --root a process beside it, the emulator,
 * answers the system calls that would show this. It lives in the job's namespaces, and ends when
 * the last process that it serves has ended. Each rank and each exec session has its own.
 */
#pragma once

#include <stdbool.h>

#include "runtime/emulation/image_user.h"

struct emulated_root {
	struct words own_mounts;     /* the mount points of scratch and tmpfs */
	bool moves_used_directories; /* as in the plan */
};

/*
 * Drops privileges as privileges_drop does, and makes this process and its descendants seem to be
 * the user. Call it inside the job's root.
 *
 * If the host does not allow the emulator, the calls that change ids and owners only seem to
 * succeed, and a user other than root becomes the one real id of a further user namespace.
 */
int emulator_start(const struct image_user *user, const struct emulated_root *root,
		   struct error *err);
/*
 * The same for a job without --root whose changes to the root are kept. Its emulator only makes up
 * for overlayfs, which does not rename and link a lower layer's files as a disk would.
 */
int emulator_start_for_overlay(struct error *err);
/* Starts an emulator that ends at once. Call it in a new user namespace. */
int emulator_try(struct error *err);
/*
 * The job's subreaper calls this once the job has ended, so that the root is no longer in use.
 * Returns the emulator's status, as from waitpid.
 */
int emulator_await_end(void);
/* Says why the job's results cannot be trusted, if the emulator's status was not 0. */
const char *emulator_complaint(int status);
