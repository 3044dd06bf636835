/*
 * The throw-away home as a plain directory of the throw-away root. Its mount points and the image's
 * dot files then lie in the skeleton, in memory, and cost a start no write to the disk.
 */
#pragma once

#include "runtime/plan/plan.h"

/* The plan's mounts, with the home so changed if that gives the job the same files. */
struct mounts home_within_root(const struct plan *plan, int image);
