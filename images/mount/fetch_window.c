#include "images/mount/fetch_window.h"

#include <sys/param.h>

#include "runtime/base/clock.h"

#define PERIOD_SECONDS 0.04
/* The link counts as full at this share of the best rate. */
#define FULL 0.85
#define HARMLESS_DELAY_SECONDS 0.025
enum { HARMLESS_FETCHES_MIN = 4 };

/* On a fast link, chunks in flight hardly delay the job, and they save it requests. */
static int harmless_fetches(const struct fetch_window *self)
{
	double chunks = self->best_rate * HARMLESS_DELAY_SECONDS / COPY_CHUNK;

	return chunks < HARMLESS_FETCHES_MIN ? 0 : (int)MIN(chunks, FETCHES_MAX);
}

static void adjust(struct fetch_window *self, const struct local_copy *copy)
{
	double now = clock_now(), seconds = now - self->started_at;
	uint64_t bytes = local_copy_bytes_fetched(copy);

	if (seconds < PERIOD_SECONDS)
		return;

	double rate = (double)(bytes - self->bytes_at_start) / seconds;

	if (rate > FULL * self->best_rate && rate * FULL < self->best_rate)
		self->allowed = MAX(self->allowed / 2, harmless_fetches(self));
	else
		self->allowed = MIN(self->allowed + 1, FETCHES_MAX);
	/* One lucky period must not set the mark. */
	if (rate > self->best_rate)
		self->best_rate = (self->best_rate + rate) / 2;
	self->started_at = now;
	self->bytes_at_start = bytes;
}

void fetch_window_enter(struct fetch_window *self, const struct local_copy *copy)
{
	pthread_mutex_lock(&self->lock);
	for (adjust(self, copy); self->running >= self->allowed; adjust(self, copy)) {
		pthread_mutex_unlock(&self->lock);
		clock_sleep(PERIOD_SECONDS / 2);
		pthread_mutex_lock(&self->lock);
	}
	self->running++;
	pthread_mutex_unlock(&self->lock);
}

void fetch_window_leave(struct fetch_window *self)
{
	pthread_mutex_lock(&self->lock);
	self->running--;
	pthread_mutex_unlock(&self->lock);
}
