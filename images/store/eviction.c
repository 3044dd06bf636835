#include "images/store/eviction.h"

#include <math.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "images/index/copies.h"
#include "images/index/steps.h"
#include "images/index/verdicts.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/units.h"

#define DEFAULT_LIMIT_MAX (100 * GIB)
/* Staging leaves a tenth of the free space to jobs, up to this much. */
#define KEPT_FREE_MAX (10 * GIB)

struct cached_layer {
	const char *id;
	uint64_t size;
	size_t users;
};

/* A copy, or a file of the step cache. */
struct cached_copy {
	const char *path; /* NULL once it is evicted */
	uint64_t size;
	double last_used;
};

struct usage {
	const struct store *store;
	struct inventory images;
	struct LIST_OF(struct cached_layer) layers;
	struct LIST_OF(struct cached_copy) copies; /* least recently used first */
	uint64_t bytes;
	bool dry_run;
};

uint64_t eviction_limit(int directory, double configured)
{
	struct statvfs disk;

	if (configured > 0)
		return (uint64_t)configured;
	if (fstatvfs(directory, &disk) < 0 || !disk.f_blocks)
		return DEFAULT_LIMIT_MAX;
	return MIN((uint64_t)disk.f_blocks * disk.f_frsize / 4, DEFAULT_LIMIT_MAX);
}

/* Renames under the lock, so that a process that waited for the lock no longer finds the name. */
static bool discard_if_idle(const struct usage *usage, const char *path)
{
	int cache = usage->store->cache.fd;
	auto_close int fd = openat(cache, path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	/* A link in the step cache takes no room, and a build may be using it. */
	if (fd < 0 ? errno != ELOOP || faccessat(cache, path, F_OK, 0) == 0
		   : flock(fd, LOCK_EX | LOCK_NB) < 0)
		return false;
	if (!usage->dry_run && unlinkat(cache, path, 0) < 0)
		store_discard(usage->store, path);
	return true;
}

static void drop_unused_layers(struct usage *usage)
{
	list_each (layer, &usage->layers) {
		if (layer->users || !layer->id ||
		    !discard_if_idle(usage, path_join("layers", layer->id)))
			continue;
		usage->bytes -= layer->size;
		layer->id = NULL;
	}
}

static void count_users(struct usage *usage, const struct stored_image *image, int change)
{
	list_each (layer, &usage->layers)
		if (layer->id && words_contain(&image->record.layers, layer->id))
			layer->users += (size_t)change;
}

static int older_first(const void *a, const void *b)
{
	double left = ((const struct cached_copy *)a)->last_used;
	double right = ((const struct cached_copy *)b)->last_used;

	return (left > right) - (left < right);
}

static void measure_copies(struct usage *usage, const char *directory)
{
	int cache = usage->store->cache.fd;
	struct words names;
	struct stat status;

	directory_names(cache, directory, &names);
	list_each (name, &names) {
		const char *path = path_join(directory, *name);

		if (fstatat(cache, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;

		uint64_t size = S_ISDIR(status.st_mode)
					? copy_read_number(cache, path_join(path, COPY_SIZE))
				: S_ISREG(status.st_mode) ? (uint64_t)status.st_size
							  : 0;

		list_add(&usage->copies, { path, size, clock_seconds(status.st_mtim) });
		usage->bytes += size;
	}
	if (usage->copies.count)
		qsort(usage->copies.items, usage->copies.count, sizeof *usage->copies.items,
		      older_first);
}

static struct usage measure_usage(const struct store *store)
{
	struct usage usage = { .store = store };
	struct words ids;

	/* List layers before images, so that a layer published in between is not seen as unused. */
	directory_names(store->cache.fd, "layers", &ids);
	inventory_add_cache(&usage.images, &store->cache);
	list_each (id, &ids) {
		list_add(&usage.layers, { *id, inventory_layer_size(&store->cache, *id), 0 });
		usage.bytes += usage.layers.items[usage.layers.count - 1].size;
	}
	list_each (image, &usage.images) {
		count_users(&usage, image, 1);
		usage.bytes += image->unshared_size;
	}
	measure_copies(&usage, CACHE_COPIES);
	measure_copies(&usage, CACHE_STEPS "/" LIBRARY_PARTS);
	measure_copies(&usage, CACHE_STEPS "/" STEP_KEYS);
	return usage;
}

static void remove_names(const struct stored_image *image)
{
	list_each (name, &image->names)
		unlink(name->path);
}

static void evict_copies(struct usage *usage, uint64_t limit, double last_used_before)
{
	list_each (copy, &usage->copies) {
		if ((limit && usage->bytes <= limit) || copy->last_used >= last_used_before)
			break;
		if (!copy->path || !discard_if_idle(usage, copy->path))
			continue;
		usage->bytes -= copy->size;
		copy->path = NULL;
	}
}

/* Returns the bytes freed. A limit of 0 evicts all that is idle. */
static uint64_t evict(struct usage usage, uint64_t limit, struct inventory *removed)
{
	uint64_t before = usage.bytes;

	drop_unused_layers(&usage);
	list_each (image, &usage.images) {
		evict_copies(&usage, limit, (double)image->last_used);
		if (limit && usage.bytes <= limit)
			break;
		if (!discard_if_idle(&usage, cache_tree_path(image->record.digest)))
			continue;
		if (!usage.dry_run)
			remove_names(image);
		list_add(removed, *image);
		usage.bytes -= image->unshared_size;
		count_users(&usage, image, -1);
		drop_unused_layers(&usage);
	}
	evict_copies(&usage, limit, INFINITY);
	if (!usage.dry_run)
		locked_dir_sweep(usage.store->cache.fd);
	return before - usage.bytes;
}

/* This release never reads caches of older formats, and the size limit would not count them. */
static void empty_older_formats(const struct store *store)
{
	for (int version = 1; version < CACHE_VERSION; version++) {
		const char *path =
			path_join(path_parent(store->cache.path), cache_part_name(version));
		auto_close int fd = open(path, O_LIST | O_NOFOLLOW);
		const struct store older = { .cache = { path, fd }, .staging.fd = -1 };

		if (fd >= 0)
			evict(measure_usage(&older), 0, &(struct inventory){ 0 });
	}
}

uint64_t eviction_run(const struct store *store, uint64_t limit)
{
	empty_older_formats(store);

	struct usage usage = measure_usage(store);

	return usage.bytes - evict(usage, limit, &(struct inventory){ 0 });
}

int eviction_find_room(const struct store *store, uint64_t bytes, const struct room_policy *policy,
		       uint64_t *allowed, struct error *err)
{
	uint64_t limit = eviction_limit(store->cache.fd, policy->configured_limit);
	struct usage usage = measure_usage(store);
	struct statvfs disk = { 0 };

	fstatvfs(store->cache.fd, &disk);

	uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
	uint64_t kept_free =
		policy->is_speculative ? available / 2 : MIN(available / 10, KEPT_FREE_MAX);

	*allowed = MIN(limit, usage.bytes + available - kept_free);
	if (usage.bytes + bytes <= *allowed)
		return 0;
	usage.dry_run = true;

	uint64_t in_use = usage.bytes - evict(usage, 0, &(struct inventory){ 0 });

	if (in_use + bytes <= *allowed)
		return 0;
	error_set(err, "it needs %s, and the cache %s has room for %s; %s", human_size(bytes).text,
		  path_parent(store->cache.path), human_size(*allowed - MIN(in_use, *allowed)).text,
		  *allowed == limit ? "raise cache_limit in berth.json"
				    : "set BERTH_CACHE to a directory on a larger local disk");
	err->number = ENOSPC;
	return -1;
}

/* A copy that is being filled has reserved more than it takes. */
static void measure_copies_on_disk(struct usage *usage)
{
	list_each (copy, &usage->copies) {
		uint64_t size = tree_disk_usage(usage->store->cache.fd, copy->path);

		usage->bytes += size - copy->size;
		copy->size = size;
	}
}

uint64_t eviction_prune(const struct store *store, bool dry_run, struct inventory *removed)
{
	struct usage usage = measure_usage(store);

	measure_copies_on_disk(&usage);
	usage.dry_run = dry_run;
	if (!dry_run) {
		empty_older_formats(store);
		tree_remove(store->cache.fd, CACHE_MANIFESTS);
		tree_remove(store->cache.fd, CACHE_STAGINGS);
		tree_remove(store->cache.fd, VERDICTS);
	}
	return evict(usage, 0, removed);
}

void eviction_drop_copies(const struct store *store, const char *prefix, const char *kept)
{
	struct words names;

	directory_names(store->cache.fd, CACHE_COPIES, &names);
	list_each (name, &names)
		if (after(*name, prefix) && !equal(*name, kept))
			discard_if_idle(&(struct usage){ .store = store },
					path_join(CACHE_COPIES, *name));
	locked_dir_sweep(store->cache.fd);
}

void eviction_remove(const struct store *store, const struct stored_image *image)
{
	store_discard(store, cache_tree_path(image->record.digest));
	remove_names(image);
	eviction_run(store, UINT64_MAX);
}
