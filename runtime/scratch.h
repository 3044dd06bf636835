/* A job's own directory on a local disk: the overlay's upper layer, /tmp and the home. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/base/claim.h"
#include "runtime/base/error.h"
#include "runtime/plan.h"

#define SCRATCH_UPPER "upper"
#define SCRATCH_WORK "work"
#define SCRATCH_TMP "tmp"
#define SCRATCH_HOME "home"
/* Made once the OCI hooks have run: what was written before it is not the job's. */
#define SCRATCH_HOOKS_DONE "hooks-done"

/* Made by berth exec, so that a job which has had no guest need not look for any. */
#define SCRATCH_GUESTS "guests"

struct scratch {
	const char *path;
	struct claim claim;
	bool sweeping;
	pthread_t sweeper;
	atomic_uint backlog; /* directories that the sweeper has yet to look at */
};

/* With another rank's open directory in shared, it holds that too. With -1 it makes a new one. */
int scratch_create(const struct plan *plan, int shared, struct scratch *scratch, struct error *err);
/* For a rank that others outlive: after this, the scratch is empty to it. */
void scratch_leave_to_others(struct scratch *scratch);

/* Starts a thread that removes what earlier jobs left. */
void scratch_sweep_meanwhile(struct scratch *scratch);
/* Waits for it, as another job can be started only by a process with one thread. */
void scratch_finish_sweep(struct scratch *scratch);

/* Removes every file. A few empty directories are left for a later sweep, as rmdir is slow. */
void scratch_release(struct scratch *scratch);
/* Instead: takes it out of the sweepers' way, whole. Returns where it is, or NULL. */
const char *scratch_preserve(struct scratch *scratch);
