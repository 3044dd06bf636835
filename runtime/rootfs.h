/* Builds the job's root and moves into it, and into the job's directory. */
#pragma once

#include "runtime/container.h"

int rootfs_enter(struct container *container, struct error *err);
/* One step of that. The current directory is the job's scratch. Failure is in errno. */
int rootfs_mount_overlay(const struct plan *plan, const char *lower, const char *target);
