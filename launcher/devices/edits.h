/* Applies CDI's containerEdits to the plan. Every device gets into a job this way. */
#pragma once

#include "runtime/base/json.h"
#include "runtime/plan/plan.h"

struct edit_context {
	struct plan *plan;
	struct origin origin;
	struct words libraries; /* collected for edits_finish */
};

int edits_apply(const json_t *edits, struct edit_context *self, struct error *err);
/* Adds the collected libraries to the loader's cache. */
void edits_finish(const struct edit_context *self);
