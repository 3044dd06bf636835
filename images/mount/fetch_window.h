/*
 * Decides how many chunks are fetched ahead at once. That is the fewest that keep the link full,
 * because each of them also delays the reads that the job is waiting for.
 */
#pragma once

#include <pthread.h>

#include "images/io/local_copy.h"

enum { FETCHES_MAX = 8 };

struct fetch_window {
	pthread_mutex_t lock;
	int allowed, running;
	/* These describe the period that is being measured, and the fastest period so far. */
	double started_at, best_rate;
	uint64_t bytes_at_start;
};

#define FETCH_WINDOW_NEW                                                                           \
	((struct fetch_window){ PTHREAD_MUTEX_INITIALIZER, .allowed = FETCHES_MAX })

/* Waits until another fetch may start. */
void fetch_window_enter(struct fetch_window *self, const struct local_copy *copy);
void fetch_window_leave(struct fetch_window *self);
