#include "images/sources/source.h"

#include <sys/param.h>

#include "images/io/digest.h"
#include "images/io/progress.h"
#include "images/io/workers.h"
#include "images/sif/file_digest.h"
#include "images/sif/part_name.h"
#include "images/sif/write.h"
#include "images/sources/deltas.h"
#include "images/sources/overlays.h"
#include "images/squashfs/parts.h"
#include "runtime/base/cpus.h"
#include "runtime/base/text.h"

/* Use more threads than cores, because downloads wait, but too few to upset a registry. */
enum { LAYERS_AT_ONCE_MIN = 6, LAYERS_AT_ONCE_MAX = 16 };

static int check_lower_parts(const struct squashfs *image, struct error *err)
{
	for (size_t i = 0; i + 1 < squashfs_part_count(image); i++) {
		const struct squashfs *part = squashfs_part(image, i);

		if (!squashfs_has_checksums(part) &&
		    part_check(backing_file_descriptor(squashfs_file(part)),
			       squashfs_lower_name(squashfs_part(image, i + 1)), err) < 0) {
			error_prepend(err, "its base");
			return fail_advice(err, "pull the base again");
		}
	}
	return 0;
}

int source_check(const struct source *source, const char *file_digest, struct error *err)
{
	int result = 0;

	if (!source->squashfs)
		return 0;
	if (squashfs_has_checksums(source->squashfs))
		return check_lower_parts(source->squashfs, err);
	if (source->sif.checksum_offset)
		result = sif_check(source->file, &source->sif, err);
	else if (file_digest)
		result = sif_check_digest(source->file, file_digest, err);
	return result < 0 ? fail_advice(err, "copy or pull it again") : 0;
}

int source_identify(struct source *source, struct error *err)
{
	struct image_record *record = &source->record;

	if (!record->digest) {
		if (digest_of_file(source->file, &record->file_digest, err) < 0)
			return -1;
		record->digest = record->file_digest;
	}
	source->layers = parts_as_layers(source->squashfs, digest_hex(record->digest));
	if (source->sif.overlay_size)
		list_add(&source->layers,
			 embedded_overlay_layer(source->file, digest_hex(record->digest)));
	record->layers = (struct words){ 0 };
	list_each (layer, &source->layers)
		list_add(&record->layers, layer->id);
	return 0;
}

struct schedule {
	const struct source *source;
	size_t order[LAYERS_MAX];
	int (*task)(void *, size_t, struct error *);
	void *context;
};

static int larger_first(const void *a, const void *b, void *layers)
{
	uint64_t left = ((const struct layer *)layers)[*(const size_t *)a].size;
	uint64_t right = ((const struct layer *)layers)[*(const size_t *)b].size;

	return (left < right) - (left > right);
}

static int run_task(void *context, size_t position, struct error *err)
{
	const struct schedule *schedule = context;
	size_t index = schedule->order[position];

	if (schedule->task(schedule->context, index, err) == 0)
		return 0;
	if (schedule->source->has_config)
		error_prepend(err, "layer %zu of %zu", index + 1, schedule->source->layers.count);
	return -1;
}

int source_each_layer(const struct source *source, const char *activity,
		      int (*task)(void *context, size_t layer, struct error *), void *context,
		      struct error *err)
{
	const struct layers *layers = &source->layers;
	struct schedule schedule = { .source = source, .task = task, .context = context };
	bool fetches = source->name->kind == IMAGE_REGISTRY && source->has_config;
	size_t threads = MIN(MAX(cpus_count(), LAYERS_AT_ONCE_MIN), LAYERS_AT_ONCE_MAX);
	uint64_t total = 0;

	for (size_t i = 0; i < layers->count; i++) {
		schedule.order[i] = i;
		total += layers->items[i].size;
	}
	qsort_r(schedule.order, layers->count, sizeof *schedule.order, larger_first, layers->items);
	progress_start(format("%s %s", fetches ? "fetching" : activity, source->name->text), total,
		       fetches);

	int result = workers_run(layers->count, threads, run_task, &schedule, err);

	progress_stop();
	return result;
}
