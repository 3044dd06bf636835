/* CDI's containerEdits, applied to the plan. Every device gets into a job through here. */
#pragma once

#include "runtime/base/json.h"
#include "runtime/plan.h"

int edits_apply(const json_t *edits, const char *origin, struct plan *plan, struct error *err);
