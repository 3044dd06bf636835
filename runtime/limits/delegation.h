/*
 * Creates a cgroup for the job if the parent of berth's cgroup is delegated to the user, as
 * systemd's user manager does. The new cgroup is a sibling of berth's, because a cgroup that
 * contains processes cannot limit its children.
 */
#pragma once

#include "runtime/limits/cgroup.h"

/* Returns false if berth's own cgroup has a limit, because the job would escape that limit. */
bool delegation_is_offered(const struct cgroup *own);

/*
 * Creates the job's cgroup and moves berth into it, so that the next child starts there. On failure
 * returns NULL and sets errno.
 */
const char *delegation_enter(const char *own, uint64_t memory_bytes);
/* Moves berth back to its own cgroup, so that an OOM kill of the job spares berth. */
void delegation_leave(const char *own);
/* Removes this job's cgroup, and any that killed berth processes have left behind. */
void delegation_sweep(const char *own);
