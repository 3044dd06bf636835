#include "runtime/supervision/activity.h"

#include <sys/param.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/text.h"

/* An idle program's timers use less than this per second. Any write counts as work. */
#define WORK_CPU_SECONDS 0.025
#define WORK_READ_BYTES (64.0 * KIB)

#define HEAVY_CPU_SHARE 0.2
#define HEAVY_RUNNABLE_SHARE 0.7
#define HEAVY_BYTES_PER_SECOND (64.0 * KIB)
#define RECENT_SECONDS 2.0

/* The counters of a process include those of the children that it has reaped. */
static struct work add_up(const struct processes *all, bool *runnable)
{
	struct work total = { 0 };
	struct process_stat stat;
	char io[512];

	*runnable = false;
	for (size_t i = 0; i < all->count; i++) {
		process_read_stat(all->pids[i], &stat);
		file_read_head(AT_FDCWD, proc_path(all->pids[i], "io").text, io, sizeof io);
		total.cpu_seconds += stat.cpu_seconds;
		total.read_bytes += (double)text_number_after(io, "rchar:");
		total.written_bytes += (double)text_number_after(io, "wchar:");
		*runnable = *runnable || process_is_runnable(all->pids[i]);
	}
	return total;
}

static void accumulate(struct work *sum, double weight, const struct work *more)
{
	sum->cpu_seconds = weight * sum->cpu_seconds + more->cpu_seconds;
	sum->read_bytes = weight * sum->read_bytes + more->read_bytes;
	sum->written_bytes = weight * sum->written_bytes + more->written_bytes;
}

void activity_sample(struct activity *self, const struct processes *all)
{
	bool runnable, is_first = self->sampled_at == 0;
	const struct work total = add_up(all, &runnable), before = is_first ? total : self->total;
	/* The total falls when berth reaps one of the processes. */
	const struct work done = { MAX(total.cpu_seconds - before.cpu_seconds, 0),
				   MAX(total.read_bytes - before.read_bytes, 0),
				   MAX(total.written_bytes - before.written_bytes, 0) };
	double now = clock_now(), elapsed = is_first ? 0 : now - self->sampled_at;
	double weight = RECENT_SECONDS / (RECENT_SECONDS + elapsed);
	/* On a crowded node a process can wait for a CPU, or a disk, for seconds. */
	bool stayed_runnable = runnable && self->was_runnable;

	accumulate(&self->recent, weight, &done);
	self->recent_seconds = weight * self->recent_seconds + elapsed;
	self->recent_runnable_seconds =
		weight * self->recent_runnable_seconds + (stayed_runnable ? elapsed : 0);
	accumulate(&self->since_worked, 1, &done);
	if (is_first || stayed_runnable || done.written_bytes > 0 ||
	    self->since_worked.cpu_seconds >= WORK_CPU_SECONDS ||
	    self->since_worked.read_bytes >= WORK_READ_BYTES) {
		self->worked_at = now;
		self->since_worked = (struct work){ 0 };
	}
	self->total = total;
	self->sampled_at = now;
	self->was_runnable = runnable;
}

bool activity_is_heavy(const struct activity *self)
{
	double seconds = self->recent_seconds;

	if (seconds == 0)
		return self->was_runnable;
	return self->recent.cpu_seconds >= HEAVY_CPU_SHARE * seconds ||
	       self->recent_runnable_seconds >= HEAVY_RUNNABLE_SHARE * seconds ||
	       self->recent.written_bytes >= HEAVY_BYTES_PER_SECOND * seconds;
}
