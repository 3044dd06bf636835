/* Builds the job's root and moves into it, and into the job's directory. */
#pragma once

#include "runtime/container.h"

int rootfs_enter(struct container *container, struct error *err);
