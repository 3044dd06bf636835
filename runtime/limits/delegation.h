/*
 * A cgroup of the job's own, where the parent of berth's has been delegated to the user, as by
 * systemd's user manager. It lies beside berth's: a cgroup that holds processes can limit no child.
 */
#pragma once

#include "runtime/limits/cgroup.h"

/* Not if berth's own cgroup has a limit, which the job would escape. */
bool delegation_is_offered(const struct cgroup *own);

/* Makes it and moves berth in, so that the next child is born there. NULL with errno if it cannot.
 */
const char *delegation_enter(const char *own, uint64_t memory_bytes);
/* Moves berth back, out of the way of the job's OOM kill. */
void delegation_step_out(const char *own);
/* Removes berth's, and those that a killed berth has left. */
void delegation_sweep(const char *own);
