/* Explains why a job ended. After a job that went well, berth prints nothing. */
#pragma once

#include "launcher/planning/planner.h"
#include "launcher/schedulers/allocation.h"
#include "runtime/plan/outcome.h"

/* Call this before the job: in a pod an OOM kill ends berth too, so the message must come first. */
void ending_prepare_pod_message(const struct allocation *allocation);
/*
 * Returns the limits that held in the end. If the scheduler's SIGTERM came at the deadline, the
 * outcome becomes a time-out. The scheduler may be asked, which updates the allocation's times.
 */
struct limits ending_final_limits(const struct planned_job *job, struct allocation *allocation,
				  struct outcome *outcome);
/* failure is NULL unless the job could not be started. Returns the reasons that it printed. */
struct words ending_explain(const struct planned_job *job, const struct outcome *outcome,
			    const struct error *failure);
/* Whether berth or a limit had a part in ending the job, which its own output does not show. */
bool ending_was_forced(const struct outcome *outcome);
