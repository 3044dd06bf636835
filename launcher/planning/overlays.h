/* Plans what is stacked on the image, and where the changes to the root go. */
#pragma once

#include "images/index/lookup.h"
#include "launcher/request/config.h"
#include "launcher/request/request.h"

/* Returns whether the options name an ext3 file for the job's changes. */
bool overlays_include_written_file(const struct root_options *asked);

/* Returns the absolute path of the image for --writable, which must be named by its path. */
const char *path_of_writable_image(const struct request *request, const struct config *config,
				   struct error *err);

/* The plan holds its ext3 overlays open and locked until overlays_release. */
int plan_overlays(const struct request *request, const struct config *config, bool use_fuse,
		  struct plan *plan, struct error *err);
/* Plans the overlay that is embedded in the image, and --writable. */
int plan_changes_to_image(const struct request *request, const struct config *config,
			  const struct image *image, struct plan *plan, struct error *err);
void overlays_release(struct plan *plan);
/* Returns the ext3 overlay that gets the job's changes, or NULL. */
const struct overlay *overlays_written_file(const struct plan *plan);

/* Sends the changes to a workspace. The plan must have its system mounts. */
void plan_workspace(const char *workspace, struct plan *plan);
/* Fails unless the file is a squashfs. otherwise is the message if it is not ext3 either. */
int check_squashfs(const char *path, const char *otherwise, struct error *err);
