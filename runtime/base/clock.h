/* Helpers for clocks. Times are in seconds, and clock_now is monotonic. */
#pragma once

#include <sys/time.h>
#include <time.h>

static inline double clock_seconds(struct timespec span)
{
	return (double)span.tv_sec + (double)span.tv_nsec / 1e9;
}

static inline double clock_seconds_of(struct timeval span)
{
	return (double)span.tv_sec + (double)span.tv_usec / 1e6;
}

static inline double clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return clock_seconds(now);
}

/* Returns Unix time, which other processes and hosts understand. This clock may jump. */
static inline double clock_unix(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return clock_seconds(now);
}

/* Returns this thread's CPU time, which is used to budget the work that berth does during a job. */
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
