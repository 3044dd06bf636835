/* A job's own directory on a local disk: the overlay's upper layer, /tmp and the home. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/base/error.h"
#include "runtime/base/locked_dir.h"
#include "runtime/plan/outcome.h"
#include "runtime/plan/plan.h"
#include "runtime/state/scratch_layout.h"

struct scratch {
	const char *home; /* where the job has it */
	const char *path;
	struct locked_dir locked_dir;
	int dev; /* the job's /dev, which is writable too; or -1 */
	uint64_t first_free_bytes, least_free_bytes;
	bool sweeping;
	pthread_t sweeper;
	atomic_uint backlog; /* directories that the sweeper has yet to look at */
};

#define SCRATCH_NONE ((struct scratch){ .locked_dir.fd = -1, .dev = -1 })

/* With another rank's open directory in shared, it holds that too. With -1 it makes a new one. */
int scratch_create(const struct plan *plan, int shared, struct scratch *scratch, struct error *err);
/* For a rank that others outlive: after this, the scratch is empty to it. */
void scratch_leave_to_others(struct scratch *scratch);

/* Call now and then while the job runs, as a program that fails often removes its files. */
void scratch_note_free_space(struct scratch *scratch);
/* After the job. For one that has failed it also tries a write, which is what finds a quota. */
enum scratch_room scratch_room(struct scratch *scratch, bool job_failed);

/* Starts a thread that removes what earlier jobs left. */
void scratch_sweep_meanwhile(struct scratch *scratch);
/* Waits for it, as another job can be started only by a process with one thread. */
void scratch_finish_sweep(struct scratch *scratch);

/* Removes every file. A few empty directories are left for a later sweep, as rmdir is slow. */
void scratch_release(struct scratch *scratch);
/* Instead: keeps all but /tmp from the sweep for some days. Returns where it is. */
const char *scratch_preserve(struct scratch *scratch);
