/* Seconds on a clock that never jumps. */
#pragma once

#include <time.h>

static inline double clock_seconds(struct timespec span)
{
	return (double)span.tv_sec + (double)span.tv_nsec / 1e9;
}

static inline double clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return clock_seconds(now);
}

/* For what other processes and hosts speak of. This one may jump. */
static inline double clock_unix(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return clock_seconds(now);
}

/* The CPU time of this thread, by which work that is done beside a job is budgeted. */
static inline double clock_thread_cpu(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return clock_seconds(used);
}

static inline struct timespec clock_span(double seconds)
{
	if (seconds < 0)
		seconds = 0;

	time_t whole = (time_t)seconds;

	return (struct timespec){ whole, (long)((seconds - (double)whole) * 1e9) };
}

static inline void clock_sleep(double seconds)
{
	struct timespec span = clock_span(seconds);

	nanosleep(&span, NULL);
}
