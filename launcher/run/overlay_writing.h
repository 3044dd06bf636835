/*
 * A job that writes to an overlay file writes to a workspace on the node's disk. Its changes are
 * stored in the file when it has ended.
 */
#pragma once

#include "launcher/planning/planner.h"
#include "launcher/run/workspace.h"

/* Returns whether the request's job needs such a workspace. */
bool overlay_writing_is_asked(const struct request *request, const struct config *config);
/*
 * Stores the changes, however the job has ended, and removes the workspace. If that fails, it says
 * so, keeps the changes, and makes the outcome a failure.
 */
void overlay_writing_finish(const struct planned_job *job, struct workspace *workspace,
			    struct outcome *outcome);
/* Stores the changes that an earlier job has kept in the directory. Without force, it refuses to
 * undo newer work. */
int overlay_writing_repeat(const char *file, const char *directory, bool force, struct error *err);
