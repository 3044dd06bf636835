#include "runtime/limits/watchdog.h"

#include <math.h>
#include <sys/param.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define REST_SECONDS_MIN 0.05
/* This rest plus the time of a count keeps a job from exceeding its limit for two seconds. */
#define REST_SECONDS_MAX 1.3
#define NEAR_REST_SECONDS_MAX 0.4
#define COUNT_STEP_SECONDS 0.1

/* Well below the limit, each kind of work is followed by a rest this many times as long. */
#define SAMPLE_REST_FACTOR 300
#define SEARCH_REST_FACTOR 1000
#define COUNT_REST_FACTOR 800
/* This factor replaces the three above while the job may be over its limit. */
#define NEAR_REST_FACTOR 20

#define SAMPLE_VALID_SECONDS 30
/* Ranks count their shares of common pages at different moments, so their sum can be too high. */
#define RANKS_AGREE_SECONDS 1.0

struct totals {
	uint64_t anonymous, shared, mapped_at_most, files_at_least, files_at_most;
	bool is_largest; /* no other rank holds more than this rank */
};

static uint64_t held_by(const struct memory_sample *sample)
{
	uint64_t shared = sample->shared, files = sample->file_bytes;

	return sample->anonymous + MAX(shared, files);
}

static struct totals add_up(const struct watchdog *self)
{
	const struct memory_sample *own = &self->samples[self->own];
	scoped(memory_files_free) struct memory_files listed = { 0 };
	struct totals totals = { .is_largest = true };
	int64_t now = (int64_t)clock_unix();
	uint64_t unlisted = 0;

	for (const struct memory_sample *sample = self->samples;
	     sample < self->samples + self->count; sample++) {
		uint64_t rest = sample->file_bytes;

		if (sample != own && sample->expires_at < now)
			continue;
		totals.anonymous += sample->anonymous;
		totals.shared += sample->shared;
		totals.mapped_at_most += sample->mapped_at_most;
		totals.files_at_least = MAX(totals.files_at_least, rest);
		totals.is_largest &= held_by(sample) <= held_by(own);
		array_each (entry, sample->files) {
			struct memory_file file = { entry->device, entry->inode, entry->bytes };

			if (file.bytes)
				memory_files_add(&listed, file);
			rest -= MIN(rest, file.bytes);
		}
		unlisted += rest;
	}
	memory_files_total(&listed);
	totals.files_at_least = MAX(totals.files_at_least, listed.bytes);
	totals.files_at_most = listed.bytes + unlisted + self->node_shared_growth;
	return totals;
}

static void publish_files(struct memory_sample *own, const struct memory_files *files)
{
	struct memory_file largest[SAMPLE_FILES_MAX] = { 0 };

	list_each (file, files) {
		struct memory_file *least = largest;

		array_each (other, largest)
			least = other->bytes < least->bytes ? other : least;
		if (file->bytes > least->bytes)
			*least = *file;
	}
	for (size_t i = 0; i < COUNT(largest); i++) {
		own->files[i].bytes = 0;
		own->files[i].device = largest[i].device;
		own->files[i].inode = largest[i].inode;
		own->files[i].bytes = largest[i].bytes;
	}
	own->file_bytes = files->bytes;
}

static void search_for_files(struct watchdog *self)
{
	double start = clock_thread_cpu();
	scoped(processes_free) struct processes all = footprint_processes(&self->footprint);
	scoped(memory_files_free) struct memory_files before = self->files;

	self->files = memory_files_find(self->places, &all);
	self->node_shared_growth = 0;
	list_each (file, &before)
		if (!memory_files_contain(&self->files, file->device, file->inode))
			footprint_allow_for(&self->footprint, file->bytes);
	publish_files(&self->samples[self->own], &self->files);
	self->search_due = clock_now() + SEARCH_REST_FACTOR * (clock_thread_cpu() - start);
}

/* Returns the memory of all the node's processes, which is an upper bound for any job. */
static uint64_t take_sample(struct watchdog *self, const struct job_scope *job)
{
	const struct footprint *footprint = &self->footprint;
	struct memory_sample *own = &self->samples[self->own];
	char text[4096];

	footprint_sample(&self->footprint, job);
	own->anonymous = footprint->at_least.anonymous;
	own->shared = footprint->at_least.shared;
	own->mapped_at_most = footprint->at_most;
	own->expires_at = (int64_t)clock_unix() + SAMPLE_VALID_SECONDS;
	file_read_head(AT_FDCWD, "/proc/meminfo", text, sizeof text);

	uint64_t shared = (uint64_t)text_number_after(text, "\nShmem:") * KIB,
		 anonymous = (uint64_t)text_number_after(text, "\nAnonPages:") * KIB;

	self->node_shared_growth += shared - MIN(shared, self->node_shared);
	self->node_shared = shared;
	return anonymous ? anonymous + shared : UINT64_MAX;
}

static bool may_be_over(const struct watchdog *self, uint64_t node_bytes)
{
	if (!self->limit || node_bytes <= self->limit)
		return false;

	struct totals totals = add_up(self);

	return totals.mapped_at_most + totals.files_at_most > self->limit;
}

/*
 * Shared memory and files overlap where the files are mapped, so in general only the larger of the
 * two is certain. Just after a count, a job without other ranks knows how much shared memory lies
 * outside the files.
 */
static bool is_over(struct watchdog *self, bool just_counted)
{
	const struct footprint *footprint = &self->footprint;
	struct totals totals = add_up(self);
	uint64_t own = held_by(&self->samples[self->own]);

	if (just_counted && self->count == 1)
		own = MAX(own,
			  footprint->at_least.anonymous +
				  MIN(footprint->shared_beside_files, footprint->at_least.shared) +
				  MIN(self->file_bytes_at_count, self->files.bytes));
	self->peak = MAX(self->peak, own);
	if (!self->limit)
		return false;
	if (own > self->limit)
		return true;
	if (totals.anonymous + totals.shared <= self->limit)
		self->over_since = HUGE_VAL;
	else
		self->over_since = MIN(self->over_since, clock_now());
	/* Like the kernel, the watchdog kills the rank that holds the most memory. */
	return totals.is_largest && (totals.anonymous + totals.files_at_least > self->limit ||
				     clock_now() >= self->over_since + RANKS_AGREE_SECONDS);
}

/* Returns whether the count is complete. */
static bool count_further(struct watchdog *self)
{
	double start = clock_thread_cpu();

	if (!self->footprint.is_counting) {
		self->count_seconds = 0;
		self->file_bytes_at_count = self->files.bytes;
	}
	footprint_count(&self->footprint, &self->files, COUNT_STEP_SECONDS);
	self->count_seconds += clock_thread_cpu() - start;
	self->count_due = clock_now() + COUNT_REST_FACTOR * self->count_seconds;
	return !self->footprint.is_counting;
}

/* Even far from the limit, a count corrects what the bounds have missed, and finds the peak. */
static bool count_is_useful(const struct watchdog *self)
{
	const struct footprint *footprint = &self->footprint;
	uint64_t at_most = footprint->at_most + self->files.bytes;

	return clock_now() >= self->count_due &&
	       ((self->measure && at_most > self->peak + self->peak / 50) ||
		(self->limit && footprint->resident_sum + self->files.bytes > self->limit));
}

void watchdog_start(struct watchdog *self)
{
	self->due = self->limit || self->measure ? clock_now() + REST_SECONDS_MIN : HUGE_VAL;
	self->over_since = HUGE_VAL;
}

bool watchdog_sample(struct watchdog *self, const struct job_scope *job)
{
	double start = clock_thread_cpu();
	uint64_t node_bytes = take_sample(self, job);
	double rest = SAMPLE_REST_FACTOR * (clock_thread_cpu() - start);

	if (clock_now() >= self->search_due || may_be_over(self, node_bytes))
		search_for_files(self);

	bool over = is_over(self, false), near = may_be_over(self, node_bytes);

	if (!over && (near || self->footprint.is_counting || count_is_useful(self)) &&
	    count_further(self)) {
		/*
		 * Sample again: a process that ended during the count raised the shares of the
		 * processes counted after it.
		 */
		node_bytes = take_sample(self, job);
		if (self->files.count)
			search_for_files(self);
		over = is_over(self, true);
		near = may_be_over(self, node_bytes);
	}
	if (near)
		rest = MIN(NEAR_REST_FACTOR * (clock_thread_cpu() - start), NEAR_REST_SECONDS_MAX);
	rest = MAX(self->limit ? MIN(rest, REST_SECONDS_MAX) : rest, REST_SECONDS_MIN);
	self->due = over ? HUGE_VAL : clock_now() + (self->footprint.is_counting ? 0 : rest);
	return over;
}

uint64_t watchdog_present_bytes(struct watchdog *self, const struct job_scope *job)
{
	if (!self->limit && self->due == HUGE_VAL) {
		self->measure = true;
		watchdog_sample(self, job);
		self->due = HUGE_VAL;
	}
	return held_by(&self->samples[self->own]);
}

void watchdog_stop(struct watchdog *self)
{
	if (self->samples)
		self->samples[self->own].expires_at = 0;
	footprint_free(&self->footprint);
	memory_files_free(&self->files);
}
