/*
 * Holds a job to its memory limit by sampling, where no cgroup does. It kills only when a lower
 * bound is over the limit, and spends time on exact counts only when an upper bound is.
 */
#pragma once

#include <stdatomic.h>

#include "runtime/limits/footprint.h"

enum { TALLY_FILES_MAX = 8 };

/* One watchdog's last sample. Ranks that share a limit keep theirs in memory that all map. */
struct tally {
	_Atomic uint64_t anonymous, shared, mapped_at_most, file_bytes;
	/* The largest, so that a file which several ranks hold counts once. */
	struct {
		_Atomic uint64_t device, inode, bytes;
	} files[TALLY_FILES_MAX];
	_Atomic int64_t good_until; /* Unix time; so a rank that was killed drops out */
};

struct watchdog {
	uint64_t limit; /* 0: none */
	bool measure;	/* the peak, even far below the limit */
	struct tally *tallies;
	unsigned own, count; /* among the tallies */
	const struct memory_places *places;

	uint64_t peak;

	double due, count_due, search_due, over_since; /* by clock_now */
	double count_seconds;			       /* what the last count has cost */
	struct footprint footprint;
	struct memory_files files;
	uint64_t file_bytes_at_count;
	uint64_t node_shared, node_shared_growth; /* the latter since the files were searched for */
};

void watchdog_start(struct watchdog *self);
/* Call when it is due. Returns whether the job has to be killed. */
bool watchdog_sample(struct watchdog *self, const struct job_scope *job);
void watchdog_stop(struct watchdog *self);
