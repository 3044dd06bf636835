#include "images/store/inventory.h"

#include "images/index/digest_hex.h"
#include "images/store/layer_store.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

struct dated_image {
	struct stored_image image;
	struct timespec last_used;
};

struct found LIST_OF(struct dated_image);

static int older_first(const void *a, const void *b)
{
	const struct timespec *left = &((const struct dated_image *)a)->last_used;
	const struct timespec *right = &((const struct dated_image *)b)->last_used;

	if (left->tv_sec != right->tv_sec)
		return left->tv_sec < right->tv_sec ? -1 : 1;
	return (left->tv_nsec > right->tv_nsec) - (left->tv_nsec < right->tv_nsec);
}

/* Adds the names that place records for the found images, and appends the images by last use. */
static void finish(struct inventory *inventory, const struct found *found, const char *place)
{
	const char *directory = path_join(place, "names");
	struct image_record record;
	struct words files;

	if (!found->count)
		return;
	directory_names(AT_FDCWD, directory, &files);
	list_each (file, &files) {
		const char *path = path_join(directory, *file);

		if (**file == '.' || !record_read(AT_FDCWD, path, &record) || !record.digest)
			continue;
		list_each (dated, found)
			if (equal(dated->image.record.digest, record.digest))
				list_add(&dated->image.names, { record.reference, path });
	}
	qsort(found->items, found->count, sizeof *found->items, older_first);
	list_each (dated, found) {
		dated->image.last_used = dated->last_used.tv_sec;
		list_add(inventory, dated->image);
	}
}

void inventory_add_library(struct inventory *inventory, const char *library)
{
	const char *directory = path_join(library, "images");
	struct found found = { 0 };
	struct words files;

	directory_names(AT_FDCWD, directory, &files);
	list_each (file, &files) {
		const char *path = path_join(directory, *file);
		struct stored_image image = { .library = library };
		struct stat record, sif;

		if (!ends_with(path, ".json") || stat(path, &record) < 0 ||
		    !record_read(AT_FDCWD, path, &image.record) || !image.record.digest)
			continue;
		image.path = library_sif_path(library, image.record.digest);
		image.size = stat(image.path, &sif) == 0 ? (uint64_t)sif.st_size : 0;
		list_add(&found, { image, record.st_mtim });
	}
	finish(inventory, &found, library);
}

uint64_t inventory_layer_size(const struct cache *cache, const char *id)
{
	auto_close int layer = openat(cache->fd, path_join("layers", id), O_PATH | O_CLOEXEC);

	return layer < 0 ? 0 : layer_store_size(layer);
}

void inventory_add_cache(struct inventory *inventory, const struct cache *cache)
{
	struct found found = { 0 };
	struct words trees;

	directory_names(cache->fd, "trees", &trees);
	list_each (hex, &trees) {
		struct stored_image image = { .path = format("%s/trees/%s", cache->path, *hex) };
		struct stat status;
		char copied[32];

		/* List a tree even if a /tmp cleaner took its record, so that it can be evicted. */
		if (!record_read(AT_FDCWD, path_join(image.path, TREE_RECORD), &image.record))
			image.record = (struct image_record){ .reference = "(damaged)" };
		image.record.digest = format("sha256:%s", *hex);
		if (!digest_hex(image.record.digest) || stat(image.path, &status) < 0)
			continue;
		file_read_head(AT_FDCWD, path_join(image.path, TREE_COPIED), copied, sizeof copied);
		image.size = image.unshared_size = strtoull(copied, NULL, 10);
		list_each (id, &image.record.layers)
			image.size += inventory_layer_size(cache, *id);
		list_add(&found, { image, status.st_mtim });
	}
	finish(inventory, &found, cache->path);
}
