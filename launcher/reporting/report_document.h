/* The JSON of --report. Its keys are stable: see berth-run(1). */
#pragma once

#include "launcher/planning/planner.h"
#include "launcher/reporting/lost_files.h"
#include "runtime/base/json.h"
#include "runtime/plan/outcome.h"

/* failure is NULL unless the job could not be started. */
json_t *report_to_json(const struct planned_job *job, const struct outcome *outcome,
		       const struct lost_files *lost, const struct error *failure);
const char *report_document(const struct planned_job *job, const struct outcome *outcome,
			    const struct lost_files *lost, const struct error *failure);
