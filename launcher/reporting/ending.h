/* What berth says when a job has ended. After one that went well, that is nothing. */
#pragma once

#include "launcher/planning/planner.h"
#include "runtime/job.h"
#include "runtime/lost.h"

/* Before the job: in a pod an OOM kill takes berth too, so its last words are written first. */
void ending_foretell(const struct allocation *allocation);
/* Brings the plan's limits up to what held in the end, and tells a time-out from a cancel. */
void ending_settle(struct planner *planner, struct outcome *outcome);
/* failure is NULL unless the job could not be started. */
void ending_explain(const struct planner *planner, const struct outcome *outcome,
		    const struct error *failure);
/* How many there are, and the first few. */
const char *ending_describe_lost(const struct lost_files *lost);
/* kept_in is NULL unless they were copied. */
void ending_name_lost(const struct lost_files *lost, const char *kept_in);
/* A shell goes on with its loop after Ctrl-C, unless its child dies of the signal too. */
void ending_die_of(int number);
