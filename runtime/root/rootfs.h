/* Builds the job's root and moves into it. */
#pragma once

#include "runtime/job/container.h"

int rootfs_enter(struct container *container, struct error *err);
