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

static void add_file(struct stored_image *image, struct stored_file file)
{
	list_add(&image->files, file);
	image->size += file.size;
}

static void add_sif(struct stored_image *image, const char *path)
{
	struct stat status;
	bool exists = lstat(path, &status) == 0, is_link = exists && S_ISLNK(status.st_mode);

	if (!exists || (is_link && stat(path, &status) < 0))
		add_file(image, (struct stored_file){ .path = path, .identity = path });
	else
		add_file(image, (struct stored_file){ path,
						      format("%jx-%jx", (uintmax_t)status.st_ino,
							     (uintmax_t)status.st_dev),
						      (uint64_t)status.st_size, is_link });
}

static bool add_image(struct found *found, const char *library, const char *path)
{
	struct stored_image image = { .library = library };
	struct stat status;

	if (stat(path, &status) < 0)
		return errno == ENOENT;
	if (!record_read(AT_FDCWD, path, &image.record) || !image.record.digest)
		return false;

	struct words parts = json_words_at(image.record.build, "parts");

	image.path = library_sif_path(library, image.record.digest);
	add_sif(&image, image.path);
	list_each (part, &parts)
		add_sif(&image, library_part_path(library, *part));
	list_add(found, { image, status.st_mtim });
	return true;
}

const char *inventory_add_library(struct inventory *inventory, const char *library)
{
	const char *directory = path_join(library, "images"), *unread = NULL;
	struct found found = { 0 };
	struct words files;

	if (directory_names(AT_FDCWD, directory, &files) < 0 && errno != ENOENT)
		return directory;
	list_each (file, &files)
		if (ends_with(*file, ".json") &&
		    !add_image(&found, library, path_join(directory, *file)))
			unread = path_join(directory, *file);
	finish(inventory, &found, library);
	return unread;
}

static bool is_shared(const struct inventory *all, const struct stored_image *image,
		      const struct stored_file *file)
{
	list_each (other, all)
		list_each (theirs, &other->files)
			if (equal(theirs->identity, file->identity) &&
			    !equal(other->path, image->path))
				return true;
	return file->is_borrowed;
}

uint64_t inventory_shared_size(const struct inventory *all, const struct stored_image *image)
{
	uint64_t size = 0;

	list_each (file, &image->files)
		size += is_shared(all, image, file) ? file->size : 0;
	return size;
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
			add_file(&image,
				 (struct stored_file){ *id, *id,
						       .size = inventory_layer_size(cache, *id) });
		list_add(&found, { image, status.st_mtim });
	}
	finish(inventory, &found, cache->path);
}
