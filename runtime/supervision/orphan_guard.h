/*
 * The orphan guard is a process that ends the job if berth is killed. The kernel kills only the
 * command itself, whose children would keep running without limits.
 */
#pragma once

#include "runtime/host/processes.h"

/*
 * Works like fork, but the child returns only after berth has died and the child has killed the
 * job's processes. If ranks share the user namespace, the other ranks' processes are spared. Call
 * this with all signals blocked, and with a descriptor of the namespace open.
 */
pid_t orphan_guard_fork(ino_t user_namespace, bool is_shared);
/* Waits for the end of a guard that has been killed. A plain waitpid does not see the guard. */
void orphan_guard_reap(pid_t guard);
