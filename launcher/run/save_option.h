/* Implements --save for berth run and berth shell. */
#pragma once

#include "launcher/planning/planner.h"
#include "launcher/request/context.h"
#include "launcher/run/workspace.h"
#include "runtime/plan/outcome.h"
#include "runtime/state/scratch.h"

/* Call this before planning. */
int save_option_prepare(const char *output, const struct context *context,
			struct workspace *workspace, struct error *err);
/* Writes the workspace's record. Call this after planning, before the job can fill the disk. */
int save_option_describe(const struct planned_job *job, const struct workspace *workspace,
			 struct error *err);
/* Saves the changes, or tells the user what became of them. On failure a status of 0 becomes
 * 125. */
void save_option_finish(const struct planned_job *job, struct workspace *workspace,
			const struct scratch *scratch, struct outcome *outcome);
