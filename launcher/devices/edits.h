/* CDI's containerEdits, applied to the plan. Every device gets into a job through here. */
#pragma once

#include "runtime/base/json.h"
#include "runtime/plan/plan.h"

struct editor {
	struct plan *plan;
	struct origin origin;
	struct words libraries; /* so far, for edits_finish */
};

int edits_apply(const json_t *edits, struct editor *editor, struct error *err);
/* Puts the libraries in the loader's cache. */
void edits_finish(const struct editor *editor);
