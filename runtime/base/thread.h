/* Starts background threads in a process that forks later. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/*
 * The thread has all signals blocked. This returns only once the thread runs, because a starting
 * thread holds locks that would stay locked for ever in the child of a fork.
 */
bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
