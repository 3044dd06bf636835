/* Measures the job's memory by sampling its processes, at under 1% of a core however many they are.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* One watchdog's last count. Ranks that share a limit keep theirs in memory that all map. */
struct tally {
	_Atomic uint64_t at_most, exactly;
	_Atomic int64_t good_until; /* Unix time; so a rank that was killed drops out */
};

struct watchdog {
	uint64_t limit; /* 0: none */
	bool measure;	/* the peak, even far below the limit */
	struct tally *tallies;
	unsigned own, count; /* among the tallies */

	double due, exact_due; /* by clock_now */
	uint64_t peak;
};

void watchdog_start(struct watchdog *watchdog);
/* Call when it is due. Returns whether the job has to be killed. stranger is no part of it. */
bool watchdog_sample(struct watchdog *watchdog, pid_t stranger);
void watchdog_stop(struct watchdog *watchdog);
