/* The JSON of --dry-run, which holds the whole plan. Its keys are stable: see berth-run(1). */
#pragma once

#include "launcher/planning/planner.h"

/* Values that may be secret are hidden, unless the request has --show-secrets. */
const char *plan_document(const struct planned_job *job);
