#include "images/datasets/batch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "images/io/progress.h"
#include "images/io/workers.h"
#include "runtime/base/cpus.h"

#define BATCH_BYTES (24 * MIB)
/* Use more threads than cores, because each thread mostly waits for the file server. */
enum { BATCH_ITEMS = 4096, THREADS_PER_CPU = 2, THREADS_MIN = 4, THREADS_MAX = 32 };

uint64_t stamp_of(const struct stat *status)
{
	int64_t facts[] = { status->st_size,	    (int64_t)status->st_ino,
			    status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
			    status->st_ctim.tv_sec, status->st_ctim.tv_nsec };
	uint64_t stamp;

	memcpy(&stamp, sum_of_bytes(facts, sizeof facts).bytes, sizeof stamp);
	return stamp;
}

int item_load(struct item *item, struct error *err)
{
	size_t size = 0;

	item->loaded = allocate(item->entry.attributes.size);
	for (struct chunk chunk = { .size = 1 }; chunk.size; size += chunk.size) {
		if (item->contents->read(item->contents, &chunk, err) < 0)
			return -1;
		if (chunk.data)
			memcpy((char *)item->loaded + size, chunk.data, chunk.size);
	}
	stream_close(item->contents);
	item->contents = stream_from_memory(item->loaded, size);
	return 0;
}

static size_t thread_count(void)
{
	return MIN(MAX(THREADS_PER_CPU * cpus_count(), THREADS_MIN), THREADS_MAX);
}

struct schedule {
	struct batch *batch;
	size_t threads, share;
};

/* Threads take items far apart, because only one at a time can create a file in a directory. */
static int process(void *context, size_t position, struct error *err)
{
	const struct schedule *schedule = context;
	const struct item_handlers *handlers = schedule->batch->handlers;
	size_t index =
		position % schedule->threads * schedule->share + position / schedule->threads;
	struct item *item = index < schedule->batch->count ? &schedule->batch->items[index] : NULL;

	return item && item->contents && !item->is_skipped
		       ? handlers->process(handlers->context, item, err)
		       : 0;
}

static void empty(struct batch *batch)
{
	while (batch->count) {
		struct item *item = &batch->items[--batch->count];

		release_stream(&item->contents);
		free(item->loaded);
		free((char *)item->entry.path);
	}
	batch->bytes = 0;
}

int batch_flush(struct batch *batch, struct error *err)
{
	const struct item_handlers *handlers = batch->handlers;
	struct schedule schedule = { batch, MAX(MIN(thread_count(), batch->count), 1), 0 };

	schedule.share = howmany(batch->count, schedule.threads);

	int result = handlers->process ? workers_run(schedule.share * schedule.threads,
						     schedule.threads, process, &schedule, err)
				       : 0;

	for (size_t i = 0; result == 0 && handlers->finish && i < batch->count; i++)
		if (!batch->items[i].is_skipped)
			result = handlers->finish(handlers->context, &batch->items[i], err);
	empty(batch);
	progress_add(0);
	return result;
}

int batch_add(struct batch *batch, struct item item, struct error *err)
{
	const struct item_handlers *handlers = batch->handlers;
	const char *target = item.entry.target ? item.entry.target : "";
	char *texts = allocate(strlen(item.entry.path) + strlen(target) + 2);
	char *second = stpcpy(texts, item.entry.path) + 1;

	stpcpy(second, target);
	item.entry.path = texts;
	item.entry.target = item.entry.target ? second : NULL;
	if (!batch->items)
		batch->items = allocate(BATCH_ITEMS * sizeof *batch->items);
	batch->items[batch->count++] = item;
	batch->bytes +=
		item.entry.attributes.size <= ITEM_LOAD_MAX ? item.entry.attributes.size : 0;
	if (handlers->begin &&
	    handlers->begin(handlers->context, &batch->items[batch->count - 1], err) < 0)
		return -1;
	return batch->count == BATCH_ITEMS || batch->bytes > BATCH_BYTES ? batch_flush(batch, err)
									 : 0;
}

void batch_free(struct batch *batch)
{
	empty(batch);
	free(batch->items);
}
