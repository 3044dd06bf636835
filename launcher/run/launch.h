/* Plans a request and runs the job to its end. Every command that starts a job uses this. */
#pragma once

#include "images/index/lookup.h"
#include "launcher/history/recording.h"
#include "launcher/planning/personality.h"
#include "launcher/planning/planner.h"
#include "launcher/request/context.h"
#include "launcher/request/request.h"
#include "launcher/schedulers/allocation.h"
#include "runtime/plan/outcome.h"
#include "runtime/state/scratch.h"

struct launch {
	struct plan_inputs inputs;
	/* The image is resolved once and held open. The caller may set one that it holds
	 * already. */
	struct image image;
	struct planned_job job;
	struct allocation allocation; /* a copy, whose times are updated during the job */
	struct scratch scratch;
	struct outcome outcome;
	struct recording recording; /* nothing is recorded unless the caller prepares this */
};

/* The result is never freed, as the thread that sweeps the scratch may outlive the caller. */
struct launch *launch_create(const struct request *request, const struct context *context,
			     const struct personality *personality);
/* Makes the plan, and fetches the image if need be. */
int launch_plan(struct launch *launch, struct error *err);
/*
 * Runs the planned job. If the host refuses FUSE or a new /proc, it plans and tries again without
 * that. After a success the caller releases the scratch.
 */
int launch_run(struct launch *launch, struct error *err);
/* Like launch_run, but discards the job's files. The caller can start another job afterwards. */
int launch_run_and_clean_up(struct launch *launch, struct error *err);
