#include "images/store/eviction.h"

#include <sys/file.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "runtime/base/path.h"
#include "runtime/base/text.h"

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

/* Renamed under the lock, so that nobody who was waiting for it finds it by name. */
static bool retire_if_idle(const struct store *store, const char *path)
{
	auto_close int fd = openat(store->cache.fd, path, O_LIST);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
		return false;
	store_retire(store, path);
	return true;
}

static void drop_unused_layers(struct usage *usage)
{
	list_each (layer, &usage->layers) {
		if (layer->users || !layer->id ||
		    !retire_if_idle(usage->store, path_join("layers", layer->id)))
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

static struct usage survey(const struct store *store)
{
	struct usage usage = { .store = store };
	struct words ids;

	/* Layers first: one that is published after this is not ours to judge. */
	directory_names(store->cache.fd, "layers", &ids);
	inventory_add_cache(&usage.images, &store->cache);
	list_each (id, &ids) {
		list_add(&usage.layers, { *id, inventory_layer_size(&store->cache, *id), 0 });
		usage.bytes += usage.layers.items[usage.layers.count - 1].size;
	}
	list_each (image, &usage.images)
		count_users(&usage, image, 1);
	return usage;
}

static void forget_names(const struct stored_image *image)
{
	list_each (name, &image->names)
		unlink(name->path);
}

uint64_t eviction_run(const struct store *store, uint64_t limit)
{
	struct usage usage = survey(store);
	uint64_t before = usage.bytes;

	drop_unused_layers(&usage);
	list_each (image, &usage.images) {
		if (limit && usage.bytes <= limit)
			break;
		if (!retire_if_idle(store, cache_tree_path(image->record.digest)))
			continue;
		forget_names(image);
		count_users(&usage, image, -1);
		drop_unused_layers(&usage);
	}
	claim_sweep(store->cache.fd);
	return before - usage.bytes;
}

void eviction_remove(const struct store *store, const struct stored_image *image)
{
	store_retire(store, cache_tree_path(image->record.digest));
	forget_names(image);
	eviction_run(store, UINT64_MAX);
}
