/* The two JSON documents of berth run. Their keys are a promise: see berth-run(1). */
#pragma once

#include "launcher/planning/planner.h"
#include "launcher/reporting/lost_files.h"
#include "runtime/job/job.h"

/* For --dry-run. Values that look like secrets are hidden. */
const char *document_plan(const struct planner *planner);

/* For --report. failure is NULL unless the job could not be started. */
const char *document_report(const struct planner *planner, const struct outcome *outcome,
			    const struct lost_files *lost, const struct error *failure);
/* As typed, but for any password. */
const char *document_image_reference(const struct planner *planner);
