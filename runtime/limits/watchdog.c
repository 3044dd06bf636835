#include "runtime/limits/watchdog.h"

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

static struct totals add_up(const struct watchdog *watchdog)
{
	int64_t now = (int64_t)clock_unix();
	struct totals totals = { 0 };

	for (const struct tally *tally = watchdog->tallies;
	     tally < watchdog->tallies + watchdog->count; tally++) {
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
static uint64_t count_quickly(struct watchdog *watchdog, const struct processes *all)
{
	struct tally *own = &watchdog->tallies[watchdog->own];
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

static uint64_t count_exactly(struct watchdog *watchdog, const struct processes *all)
{
	double start = thread_seconds();
	uint64_t sum = 0;

	for (size_t i = 0; i < all->count; i++)
		sum += process_proportional_bytes(all->pids[i]);
	watchdog->exact_due = clock_now() + EXACT_REST_FACTOR * (thread_seconds() - start);
	watchdog->tallies[watchdog->own].exactly = sum;
	return sum;
}

void watchdog_start(struct watchdog *watchdog)
{
	watchdog->due =
		watchdog->limit || watchdog->measure ? clock_now() + REST_SECONDS_MIN : HUGE_VAL;
}

bool watchdog_sample(struct watchdog *watchdog, pid_t stranger)
{
	double start = thread_seconds();
	scoped(processes_free) struct processes all = processes_descendants(stranger);
	struct tally *own = &watchdog->tallies[watchdog->own];
	uint64_t limit = watchdog->limit ? watchdog->limit : UINT64_MAX,
		 at_least = count_quickly(watchdog, &all);
	double rest = MAX(QUICK_REST_FACTOR * (thread_seconds() - start), REST_SECONDS_MIN);
	bool over = at_least > limit;

	own->good_until = (int64_t)(clock_unix() + rest) + TALLY_SLACK_SECONDS;
	watchdog->peak = MAX(watchdog->peak, at_least);

	bool may_be_peak = watchdog->measure && own->at_most > watchdog->peak + watchdog->peak / 50;

	if (!over && clock_now() >= watchdog->exact_due &&
	    (may_be_peak || add_up(watchdog).at_most > limit)) {
		uint64_t held = count_exactly(watchdog, &all);
		struct totals totals = add_up(watchdog);

		watchdog->peak = MAX(watchdog->peak, held);
		/* As the kernel would, it picks the rank that holds the most. */
		over = totals.exactly > limit && held >= totals.largest;
	}
	watchdog->due = over ? HUGE_VAL : clock_now() + rest;
	return over;
}

void watchdog_stop(struct watchdog *watchdog)
{
	if (watchdog->tallies)
		watchdog->tallies[watchdog->own].good_until = 0;
}
