/* A job's directory on a local disk. It holds the overlay's upper layer, /tmp and the home. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/base/error.h"
#include "runtime/base/locked_dir.h"
#include "runtime/plan/outcome.h"
#include "runtime/plan/plan.h"
#include "runtime/state/scratch_layout.h"

struct scratch {
	const char *home; /* the path of the home inside the job */
	const char *path;
	struct locked_dir locked_dir;
	int dev; /* the job's /dev, which the job can write to as well; or -1 */
	uint64_t first_free_bytes, least_free_bytes;
	bool sweeping;
	pthread_t sweeper;
	atomic_uint backlog; /* the number of directories that the sweeper has yet to examine */
};

#define SCRATCH_NONE ((struct scratch){ .locked_dir.fd = -1, .dev = -1 })

/* Joins the scratch of another rank if shared is its descriptor, and creates a new one for -1. */
int scratch_create(const struct plan *plan, int shared, struct scratch *scratch, struct error *err);
/* Call this in a rank that ends before the others. The rank then treats the scratch as empty. */
void scratch_leave_to_others(struct scratch *scratch);

/* Call this periodically during the job, because a failing program often removes its files. */
void scratch_note_free_space(struct scratch *scratch);
/* Call this after the job. For a failed job it also tries a write, which detects a full quota. */
enum scratch_room scratch_room(struct scratch *scratch, bool job_failed);

/* Starts a thread that removes the scratch directories of earlier jobs. */
void scratch_start_sweep(struct scratch *scratch);
/* Waits for the sweeper, because only a single-threaded process can start another job. */
void scratch_finish_sweep(struct scratch *scratch);

/* Removes every file. A few empty directories are left for a later sweep, because rmdir is slow. */
void scratch_release(struct scratch *scratch);
/* Replaces scratch_release: keeps everything except /tmp for some days, and returns its path. */
const char *scratch_preserve(struct scratch *scratch);
