#include "images/store/eviction.h"

#include <sys/file.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

#define DEFAULT_LIMIT_MAX (100 * GIB)

struct cached_layer {
	const char *id;
	uint64_t size;
	size_t users;
};

struct usage {
	const struct store *store;
	struct inventory images;
	struct LIST_OF(struct cached_layer) layers;
	uint64_t bytes;
	bool dry_run;
};

uint64_t eviction_limit(const struct store *store, double configured)
{
	struct statvfs disk;

	if (configured > 0)
		return (uint64_t)configured;
	if (fstatvfs(store->cache.fd, &disk) < 0 || !disk.f_blocks)
		return DEFAULT_LIMIT_MAX;
	return MIN((uint64_t)disk.f_blocks * disk.f_frsize / 4, DEFAULT_LIMIT_MAX);
}

/* Renames under the lock, so that a process that waited for the lock no longer finds the name. */
static bool discard_if_idle(const struct usage *usage, const char *path)
{
	auto_close int fd = openat(usage->store->cache.fd, path, O_LIST);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
		return false;
	if (!usage->dry_run)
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
	return usage;
}

static void remove_names(const struct stored_image *image)
{
	list_each (name, &image->names)
		unlink(name->path);
}

static uint64_t evict(struct usage usage, uint64_t limit, struct inventory *removed)
{
	uint64_t before = usage.bytes;

	drop_unused_layers(&usage);
	list_each (image, &usage.images) {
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

void eviction_run(const struct store *store, uint64_t limit)
{
	empty_older_formats(store);
	evict(measure_usage(store), limit, &(struct inventory){ 0 });
}

uint64_t eviction_prune(const struct store *store, bool dry_run, struct inventory *removed)
{
	struct usage usage = measure_usage(store);

	usage.dry_run = dry_run;
	if (!dry_run) {
		empty_older_formats(store);
		tree_remove(store->cache.fd, CACHE_MANIFESTS);
	}
	return evict(usage, 0, removed);
}

void eviction_remove(const struct store *store, const struct stored_image *image)
{
	store_discard(store, cache_tree_path(image->record.digest));
	remove_names(image);
	eviction_run(store, UINT64_MAX);
}
