#pragma once

/* For the job's own berth, at its end: hangs up on the guests, which are all that are left in its
 * mount namespace. */
void guests_evict(int scratch, int mounts, double grace_seconds);
