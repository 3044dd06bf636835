/*
 * A process that ends the job if berth is killed. The kernel does that only for the command
 * itself, whose children would run on with no limit.
 */
#pragma once

#include "runtime/host/processes.h"

/*
 * Like fork, but the new process returns only once berth has died and it has killed the job's
 * processes. If ranks share the user namespace, it spares those of the other ranks. Call it with
 * all signals blocked, and with a descriptor of the namespace open.
 */
pid_t orphan_guard_fork(ino_t user_namespace, bool is_shared);
