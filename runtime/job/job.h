/* The entry point of the runtime. It turns a plan into a supervised job. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/plan/outcome.h"
#include "runtime/plan/plan.h"
#include "runtime/state/scratch.h"
#include "runtime/supervision/supervise.h"
#include "runtime/supervision/usage_meter.h"

/* What the caller does for the job while it runs. */
struct job_services {
	struct deadline_source deadline_source;
	struct periodic_task tasks[2];	 /* each one's run may be NULL */
	const struct processes *helpers; /* the processes that the tasks start */
	struct usage_meter *meter;	 /* for the tasks; or NULL */
	struct call_handler calls;	 /* the plan must then mount SCRATCH_SOCKETS */
};

/*
 * Runs the job until its last process has ended. Fails if the command could not be started. Either
 * way it fills in outcome and leaves a scratch to release. It returns with all signals blocked,
 * except after a refusal or a preflight. If berth is killed meanwhile, this returns in the orphan
 * guard, which has ended the job and can still keep its files and report on it.
 */
int job_run(const struct plan *plan, const struct job_services *services, struct scratch *scratch,
	    struct outcome *outcome, struct error *err);
