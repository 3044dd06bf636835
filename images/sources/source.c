#include "images/sources/source.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "images/index/platform.h"
#include "images/layers/digest.h"
#include "images/progress.h"
#include "images/registry/registry.h"
#include "images/sif/scripts.h"
#include "images/sif/write.h"
#include "images/sources/bundle.h"
#include "images/sources/directory.h"
#include "images/sources/manifest.h"
#include "images/sources/saved.h"
#include "images/sources/slices.h"
#include "images/workers.h"
#include "runtime/base/cpus.h"
#include "runtime/base/text.h"

/* Use more threads than cores, because downloads wait, but too few to upset a registry. */
enum { LAYERS_AT_ONCE_MIN = 6, LAYERS_AT_ONCE_MAX = 16 };

int nameless_file(int directory)
{
	static atomic_uint serial;
	/* Some file systems lack O_TMPFILE. */
	const char *name = format("nameless-%u", serial++);
	int fd = openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0)
		unlinkat(directory, name, 0);
	return fd;
}

static int open_squashfs(struct source *source, struct error *err)
{
	struct stat status;

	if (fstat(source->file, &status) < 0)
		return fail_errno(err, "read it");
	source->record.platform = source->sif.platform;
	source->record.config = source->sif.config;
	source->record.file_size = (uint64_t)status.st_size;
	source->record.squashfs_offset = source->sif.squashfs_offset;
	source->squashfs = squashfs_open(source->file, source->sif.squashfs_offset, err);
	return source->squashfs ? scripts_describe_squashfs(source->squashfs, &source->record, err)
				: -1;
}

static int refuse_tag(const struct source *source, struct error *err)
{
	return source->name->tag ? fail(err, "it holds one image and no tags; leave out ':%s'",
					source->name->tag)
				 : 0;
}

static int open_file(const struct image_request *request, int staging, struct source *source,
		     struct error *err)
{
	struct stat status;
	struct bundle *bundle;

	source->file = open(source->name->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (source->file < 0 || fstat(source->file, &status) < 0)
		return fail_errno(err, "open it");
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return fail(err, "it is %s, so it is no image",
			    status.st_size || !S_ISREG(status.st_mode) ? "not a regular file"
								       : "empty");

	int found = sif_read(source->file, &source->sif, err);

	if (found)
		return found < 0 || refuse_tag(source, err) < 0 ? -1 : open_squashfs(source, err);
	if (bundle_from_archive(source->file, staging, &bundle, err) < 0)
		return -1;
	if (bundle)
		return saved_image_open(bundle, request->platform, source, err);
	return refuse_tag(source, err) < 0 ? -1 : saved_root_open(source, err);
}

static int open_by_kind(const struct image_request *request, int staging, struct source *source,
			struct error *err)
{
	const struct image_name *name = source->name;

	switch (name->kind) {
	case IMAGE_FILE:
		return open_file(request, staging, source, err);
	case IMAGE_LAYOUT:
		return saved_image_open(bundle_from_directory(name->path), request->platform,
					source, err);
	case IMAGE_DIRECTORY:
		return directory_source_open(source, err);
	case IMAGE_REGISTRY:
		return manifest_open_remote(registry_open(request, name), request->platform, source,
					    err);
	case IMAGE_URL:
		registry_open_url(request, source);
		return 0;
	default:
		return fail(err, "neither the library nor the cache has it; see berth image list, "
				 "or give its name");
	}
}

static int check_platform(const struct image_request *request, const char *platform,
			  struct error *err)
{
	if (!platform)
		return 0;
	if (request->platform && !platform_matches(request->platform, platform) &&
	    !platform_matches(platform, request->platform))
		return fail(err, "it is for %s, not for --platform %s", platform,
			    request->platform);
	if (!request->platform && !platform_runs_here(platform))
		return fail(err,
			    "it is built for another architecture, %s, and this node is %s; use a "
			    "build for this one, or insist with --platform %s",
			    platform, platform_of_host(), platform);
	return 0;
}

int source_open(const struct image_request *request, const struct image_name *name, int staging,
		struct source *source, struct error *err)
{
	*source = (struct source){ .name = name, .file = -1 };
	source->record.reference = name->text;
	if (open_by_kind(request, staging, source, err) < 0)
		return -1;
	list_each (layer, &source->layers)
		list_add(&source->record.layers, layer->id);
	return check_platform(request, source->record.platform, err);
}

int source_download(const struct image_request *request, struct source *source, int fd,
		    struct error *err)
{
	progress_start(format("fetching %s", source->name->text), source->record.file_size, true);

	auto_stream struct stream *stream = source->open_download(source, err);
	int result = stream ? stream_write_to(stream = stream_with_progress(stream), fd, err) : -1;

	progress_stop();
	source->file = fd;
	if (result < 0 || (result = sif_read(fd, &source->sif, err)) < 0)
		return -1;
	if (!result)
		return fail(err, "what the server sent is not a SIF; check the address");
	return open_squashfs(source, err) < 0
		       ? -1
		       : check_platform(request, source->record.platform, err);
}

int source_check(const struct source *source, const char *file_digest, struct error *err)
{
	int result = 0;

	if (!source->squashfs || squashfs_has_checksums(source->squashfs))
		return 0;
	if (source->sif.checksum_offset)
		result = sif_check(source->file, &source->sif, err);
	else if (file_digest)
		result = digest_check_file(source->file, file_digest, err);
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
	source->layers = squashfs_slices(source->squashfs, digest_hex(record->digest));
	record->layers = (struct words){ 0 };
	list_each (layer, &source->layers)
		list_add(&record->layers, layer->id);
	return 0;
}

struct round {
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

static int run_task(void *context, size_t turn, struct error *err)
{
	const struct round *round = context;
	size_t index = round->order[turn];

	if (round->task(round->context, index, err) == 0)
		return 0;
	if (round->source->has_config)
		error_prepend(err, "layer %zu of %zu", index + 1, round->source->layers.count);
	return -1;
}

int source_each_layer(const struct source *source, const char *activity,
		      int (*task)(void *context, size_t layer, struct error *), void *context,
		      struct error *err)
{
	const struct layers *layers = &source->layers;
	struct round round = { .source = source, .task = task, .context = context };
	bool fetches = source->name->kind == IMAGE_REGISTRY && source->has_config;
	size_t threads = MIN(MAX(cpus_count(), LAYERS_AT_ONCE_MIN), LAYERS_AT_ONCE_MAX);
	uint64_t total = 0;

	for (size_t i = 0; i < layers->count; i++) {
		round.order[i] = i;
		total += layers->items[i].size;
	}
	qsort_r(round.order, layers->count, sizeof *round.order, larger_first, layers->items);
	progress_start(format("%s %s", fetches ? "fetching" : activity, source->name->text), total,
		       fetches);

	int result = workers_run(layers->count, threads, run_task, &round, err);

	progress_stop();
	return result;
}
