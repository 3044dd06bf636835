/*
 * The emulator's threads. One thread normally answers all calls, because the kernel wakes every
 * waiting thread for each call. Another is added whenever all are busy, so a call that waits for a
 * slow file server or copies a directory does not hold up the rest of the job.
 */
#pragma once

#include <stdbool.h>

/* Returns when no process uses the listener's filter any more, or with -1 if no thread starts. */
int workers_serve(int listener, bool emulates_root);
