/* From a workspace to a new SIF: the road that --save and berth build share. */
#pragma once

#include "launcher/planning/planner.h"
#include "runtime/base/locked_dir.h"

struct workspace {
	const char *path;
	struct locked_dir locked_dir;
};

/* Before the work, lest it end in a path that cannot be written. */
int saving_check_output(const char *output, bool force, struct error *err);

/* On the disk that the planner's jobs have their scratch on. */
int workspace_create(struct planner *planner, struct workspace *workspace, struct error *err);
/* Notes the planner's image as its base, and the labels that the new image gets beside that one's.
 */
int workspace_describe(const struct workspace *workspace, const struct planner *planner,
		       json_t *labels, struct error *err);
int workspace_save(const struct workspace *workspace, const struct planner *planner,
		   const char *output, struct error *err);
/* Keeps it from being swept, and adds to err how to save it later. Returns -1. */
int workspace_keep(struct workspace *workspace, struct error *err);
void workspace_discard(struct workspace *workspace);

/* For one that was kept. It is removed once it is saved. */
bool workspace_was_kept(const char *path);
int workspace_save_kept(struct planner *planner, const char *path, const char *output,
			struct error *err);
