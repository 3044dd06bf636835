/*
 * Makes the temporary home a plain directory of the temporary root. The home's mount points and the
 * image's dot files are then in the skeleton, in memory, so a start writes none of them to disk.
 */
#pragma once

#include "runtime/plan/plan.h"

/* Returns the plan's mounts, with the home changed in that way if the job sees the same files. */
struct mounts home_within_root(const struct plan *plan, int image);
