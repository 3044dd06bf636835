#include "runtime/watchdog.h"

#include <math.h>
#include <sys/param.h>

#include "runtime/base/clock.h"
#include "runtime/base/scope.h"
#include "runtime/processes.h"

#define REST_SECONDS_MIN 0.05
/* After each kind of count it rests this many times as long as that took. */
#define QUICK_REST_FACTOR 250
#define EXACT_REST_FACTOR 300
#define TALLY_SLACK_SECONDS 2

struct totals {
	uint64_t at_most, exactly, largest;
};

static double thread_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return clock_seconds(used);
}

static struct totals add_up(const struct watchdog *self)
{
	int64_t now = (int64_t)clock_unix();
	struct totals totals = { 0 };

	for (const struct tally *tally = self->tallies; tally < self->tallies + self->count;
	     tally++) {
		uint64_t exactly = tally->exactly;

		if (tally->good_until < now)
			continue;
		totals.at_most += tally->at_most;
		totals.exactly += exactly;
		totals.largest = MAX(totals.largest, exactly);
	}
	return totals;
}

/* The sum counts shared pages again and again, so the truth lies between it and the result. */
static uint64_t count_quickly(struct watchdog *self, const struct processes *all)
{
	struct tally *own = &self->tallies[self->own];
	uint64_t sum = 0, largest = 0;

	for (size_t i = 0; i < all->count; i++) {
		uint64_t bytes = process_resident_bytes(all->pids[i]);

		sum += bytes;
		largest = MAX(largest, bytes);
	}
	own->at_most = sum;
	own->exactly = MIN(own->exactly, sum);
	return largest;
}

static uint64_t count_exactly(struct watchdog *self, const struct processes *all)
{
	double start = thread_seconds();
	uint64_t sum = 0;

	for (size_t i = 0; i < all->count; i++)
		sum += process_proportional_bytes(all->pids[i]);
	self->exact_due = clock_now() + EXACT_REST_FACTOR * (thread_seconds() - start);
	return self->tallies[self->own].exactly = sum;
}

void watchdog_start(struct watchdog *self)
{
	self->due = self->limit || self->measure ? clock_now() + REST_SECONDS_MIN : HUGE_VAL;
}

bool watchdog_sample(struct watchdog *self, pid_t stranger)
{
	double start = thread_seconds();
	scoped(processes_free) struct processes all = processes_descendants(stranger);
	struct tally *own = &self->tallies[self->own];
	uint64_t limit = self->limit ? self->limit : UINT64_MAX,
		 at_least = count_quickly(self, &all);
	double rest = MAX(QUICK_REST_FACTOR * (thread_seconds() - start), REST_SECONDS_MIN);
	bool over = at_least > limit;

	own->good_until = (int64_t)(clock_unix() + rest) + TALLY_SLACK_SECONDS;
	self->peak = MAX(self->peak, at_least);

	bool may_be_peak = self->measure && own->at_most > self->peak + self->peak / 50;

	if (!over && clock_now() >= self->exact_due &&
	    (may_be_peak || add_up(self).at_most > limit)) {
		uint64_t held = count_exactly(self, &all);
		struct totals totals = add_up(self);

		self->peak = MAX(self->peak, held);
		/* As the kernel would, it picks the rank that holds the most. */
		over = totals.exactly > limit && held >= totals.largest;
	}
	self->due = over ? HUGE_VAL : clock_now() + rest;
	return over;
}

void watchdog_stop(struct watchdog *self)
{
	if (self->tallies)
		self->tallies[self->own].good_until = 0;
}
