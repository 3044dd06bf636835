/* What berth says when a job has ended. After one that went well, that is nothing. */
#pragma once

#include "launcher/planning/planner.h"
#include "runtime/job/job.h"

/* Before the job: in a pod an OOM kill takes berth too, so its last words are written first. */
void ending_foretell(const struct allocation *allocation);
/* Brings the plan's limits up to what held in the end, and tells a time-out from a cancel. */
void ending_settle(struct planner *planner, struct outcome *outcome);
/* failure is NULL unless the job could not be started. */
void ending_explain(const struct planner *planner, const struct outcome *outcome,
		    const struct error *failure);
/* Whether berth or a limit had a part in the ending, which the job's own output does not show. */
bool ending_was_forced(const struct outcome *outcome);
