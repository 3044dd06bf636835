/* Plans what is stacked on the image, and where the changes to the root go. */
#pragma once

#include "launcher/request/config.h"
#include "launcher/request/job_options.h"

int plan_overlays(const struct root_options *asked, const struct config *config, bool use_fuse,
		  bool dry_run, struct plan *plan, struct error *err);
/* Sends the changes to a workspace. The plan must have its system mounts. */
void plan_workspace(const char *workspace, struct plan *plan);
/* Fails, with advice, unless the file is a squashfs. */
int check_squashfs(const char *path, struct error *err);
