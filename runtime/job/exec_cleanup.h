#pragma once

/* For the job's own berth, at its end: hangs up on the guests, which are all that are left in its
 * mount namespace. */
void exec_sessions_end(int scratch, int mounts, double grace_seconds);
