/* Threads that wait in the background of a process that goes on to fork. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/*
 * The thread has all signals blocked. This returns only once it runs, as a thread that is still
 * starting holds locks that the child of a fork would never see released.
 */
bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
