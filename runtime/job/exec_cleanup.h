#pragma once

/*
 * The supervisor calls this when the job ends. It hangs up on the exec sessions, which are the only
 * processes left in the job's mount namespace.
 */
void exec_sessions_end(int scratch, int mounts, double grace_seconds);
