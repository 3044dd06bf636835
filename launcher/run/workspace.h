/* A workspace holds the changes to a root until they are saved, for --save and berth build. */
#pragma once

#include "images/index/lookup.h"
#include "launcher/request/config.h"
#include "launcher/request/context.h"
#include "runtime/base/json.h"
#include "runtime/base/locked_dir.h"

struct workspace {
	const char *path;
	struct locked_dir locked_dir;
};

/* Checks that output can be written. Call this before the job, so that no work is wasted. */
int saving_check_output(const char *output, bool force, struct error *err);

/* Creates the workspace on the disk that holds the jobs' scratch. */
int workspace_create(const struct context *context, struct workspace *workspace, struct error *err);
/* Sets the labels that name an image's base. digest may be NULL. */
void labels_name_base(json_t *labels, const char *reference, const char *digest);
/* Records the base image, the overlays on it, and the labels that the new image adds. */
int workspace_describe(const struct workspace *workspace, const struct image *base,
		       const struct words *overlays, json_t *labels, struct error *err);
/* Writes the base with the changes as a new SIF. */
int workspace_save(const struct workspace *workspace, const struct image *base,
		   const struct image_options *options, const struct config *config,
		   const char *output, struct error *err);
/* Protects the workspace from sweeping, and returns its new path. */
const char *workspace_set_aside(struct workspace *workspace);
/* Sets the workspace aside, and adds to err how to save it later. Returns -1. */
int workspace_keep(struct workspace *workspace, struct error *err);
void workspace_discard(struct workspace *workspace);

bool workspace_was_kept(const char *path);
/* Saves a workspace that was kept, and then removes it. */
int workspace_save_kept(const char *path, const struct image_options *options,
			const struct config *config, const char *output, struct error *err);
