/* Puts the plan's mounts on the new root. The current directory must be the job's scratch. */
#pragma once

#include "runtime/job.h"
#include "runtime/placement.h"

int mounts_apply(const struct placements *placements, int root, enum refusal *refusal,
		 struct error *err);
