/* Puts the plan's mounts on the new root. The current directory must be the job's scratch,
 * and packs is where the image server is mounted. */
#pragma once

#include "runtime/job.h"
#include "runtime/root/placement.h"

int mounts_apply(const struct placements *placements, int root, const char *packs,
		 enum refusal *refusal, struct error *err);
