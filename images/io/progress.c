#include "images/io/progress.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "images/io/workers.h"
#include "runtime/base/clock.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

#define TICK_SECONDS 0.2
#define FIRST_LOG_SECONDS 15.0

enum { BAR_WIDTH = 20 };

static struct {
	pthread_mutex_t lock;
	atomic_uint_fast64_t done;
	_Atomic double next_tick;
	atomic_int heartbeat_fd;
	const char *activity; /* NULL between activities */
	uint64_t total;
	double start, next_log;
	bool on_terminal, announced, bar_drawn;
} progress = { .lock = PTHREAD_MUTEX_INITIALIZER, .heartbeat_fd = -1 };

static void describe(char *text, size_t size, double now)
{
	uint64_t done = progress.done, total = progress.total;
	double rate = (double)done / (now - progress.start);
	int used = snprintf(text, size, "%s%s%s, %s/s", human_size(done).text, total ? " of " : "",
			    total ? human_size(total).text : "", human_size((uint64_t)rate).text);

	if (done && total > done)
		snprintf(
			text + used, size - (size_t)used, ", %s left",
			human_duration((unsigned)MIN((double)(total - done) / rate + 1, 1e8)).text);
}

static void draw_bar(const char *figures)
{
	struct winsize window = { 0 };
	char bar[BAR_WIDTH + 1] = "", line[256];
	uint64_t filled = progress.total ? progress.done * BAR_WIDTH / progress.total : 0;

	for (size_t i = 0; i < BAR_WIDTH; i++)
		bar[i] = i < filled ? '#' : '.';
	snprintf(line, sizeof line, "berth: [%s] %s", bar, figures);
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	if (!progress.bar_drawn && !progress.announced)
		say("%s", progress.activity);
	fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line);
	progress.bar_drawn = true;
}

static void tick(double now)
{
	char figures[160];

	progress.next_tick = now + TICK_SECONDS;
	if (progress.heartbeat_fd >= 0)
		futimens(progress.heartbeat_fd, NULL);
	if (!progress.activity || verbosity == QUIET)
		return;
	describe(figures, sizeof figures, now);
	if (progress.on_terminal) {
		draw_bar(figures);
	} else if (now >= progress.next_log) {
		say("%s: %s", progress.activity, figures);
		/* The interval doubles each time, so that hours of work make only a few lines. */
		progress.next_log = now + (now - progress.start);
	}
}

void progress_add(uint64_t bytes)
{
	double now = clock_now();

	progress.done += bytes;
	if (now >= progress.next_tick && pthread_mutex_trylock(&progress.lock) == 0) {
		tick(now);
		pthread_mutex_unlock(&progress.lock);
	}
}

void progress_start(const char *activity, uint64_t total, bool announce)
{
	progress.activity = total ? format("%s (%s)", activity, human_size(total).text) : activity;
	progress.total = total;
	progress.done = 0;
	progress.start = clock_now();
	progress.next_tick = progress.start + TICK_SECONDS;
	progress.on_terminal = isatty(STDERR_FILENO);
	progress.next_log = progress.start + FIRST_LOG_SECONDS;
	progress.announced = announce;
	if (announce)
		say("%s", progress.activity);
}

void progress_stop(void)
{
	if (progress.bar_drawn)
		fputs("\r\033[K", stderr);
	progress.bar_drawn = false;
	progress.activity = NULL;
}

void progress_set_heartbeat(int fd)
{
	progress.heartbeat_fd = fd;
}

struct counted_stream {
	struct stream stream;
	struct stream *inner;
};

static int read_counted(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct stream *inner = ((struct counted_stream *)stream)->inner;

	if (workers_cancelled())
		return fail(err, "cancelled");
	if (inner->read(inner, chunk, err) < 0)
		return -1;
	progress_add(chunk->size);
	return 0;
}

static void close_counted(struct stream *stream)
{
	stream_close(((struct counted_stream *)stream)->inner);
	free(stream);
}

struct stream *stream_with_progress(struct stream *inner)
{
	struct counted_stream *self = allocate(sizeof *self);

	*self = (struct counted_stream){ { read_counted, close_counted }, inner };
	return &self->stream;
}
