/* Queues a running job again from the inside, for berth submit --resume. */
#pragma once

#include "launcher/schedulers/allocation.h"
#include "runtime/base/error.h"
#include "runtime/plan/outcome.h"

/* Each returns whether the job's end came from its time limit or a preemption, and not from the
 * user. */
bool slurm_should_requeue(const struct allocation *allocation, const struct outcome *outcome);
bool pbs_should_requeue(const struct allocation *allocation, const struct outcome *outcome);

/* Each returns the id of the next attempt, or NULL. */
const char *slurm_requeue(const struct allocation *allocation, struct error *err);
/* PBS lets only operators rerun a job, so its batch script is submitted again. */
const char *pbs_requeue(const struct allocation *allocation, const char *batch_script,
			struct error *err);

unsigned slurm_restart_count(void);
