/* Lets berth write its report if TERM, INT or HUP ends it before the job has started. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

struct signal_watch {
	void (*on_abort)(int signal, const void *context);
	const void *context;

	bool is_watched;
	sigset_t signals, earlier_mask;
	pthread_t thread;
};

/* A thread waits for the signals, because with a handler they could not end a wait for a dead file
 * server. After on_abort, berth dies of the signal. */
void signal_watch_start(struct signal_watch *self);
/* Call this before any fork. */
void signal_watch_stop(struct signal_watch *self);
