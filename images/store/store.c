#include "images/store/store.h"

#include <sys/file.h>

#include "images/io/progress.h"
#include "images/layers/entry_list.h"
#include "images/sif/scripts.h"
#include "images/store/atomic_file.h"
#include "images/store/layer_store.h"
#include "images/store/tree_store.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

int store_explain_failure(const struct store *store, struct error *err)
{
	if (!error_is_out_of_room(err))
		return -1;
	err->number = 0;
	return fail_advice(err,
			   "the file system of the cache, %s, is full: make room with berth image "
			   "prune, or move the cache with BERTH_CACHE",
			   path_parent(store->cache.path));
}

int store_open(const char *path, struct store *store, struct error *err)
{
	*store = (struct store){ .staging.fd = -1 };
	if (cache_open(path, &store->cache, err) < 0)
		return -1;

	int fd = store->cache.fd;

	locked_dir_sweep(fd);
	if (make_directories(fd, "layers", 0700) < 0 || make_directories(fd, "trees", 0700) < 0 ||
	    locked_dir_create(fd, &store->staging) < 0) {
		error_set_errno(err, "write to %s", store->cache.path);
		return store_explain_failure(store, err);
	}
	return 0;
}

void store_close(struct store *store)
{
	locked_dir_remove(&store->staging);
}

void store_discard(const struct store *store, const char *path)
{
	struct locked_dir trash;

	/* The rename replaces an empty locked_dir, so a job's lock on path now stops the sweep. */
	if (!file_exists(store->cache.fd, path) || locked_dir_create(store->cache.fd, &trash) < 0)
		return;
	renameat(store->cache.fd, path, store->cache.fd, trash.name);
	close_fd(&trash.fd);
	locked_dir_sweep_one(store->cache.fd, trash.name);
}

int store_record_name(const struct store *store, const struct image_name *name,
		      const struct image_record *record, struct error *err)
{
	struct image_record named = *record;

	named.key = name->key;
	named.reference = name->text;
	return atomic_file_write_record(NULL, path_join(store->cache.path, record_path(name->key)),
					&named, err);
}

struct import {
	const struct store *store;
	struct source *source;
	struct locked_dir work;
	int layers[LAYERS_MAX]; /* each locked against eviction */
	bool fresh[LAYERS_MAX];
	bool with_owners;
};

static int open_locked(int directory, const char *path)
{
	auto_close int fd = openat(directory, path, O_LIST);

	return fd < 0 || flock(fd, LOCK_SH) < 0 ? -1 : take_fd(&fd);
}

static const char *layer_path(const char *id)
{
	return path_join("layers", path_name(id));
}

static int obtain_layer(void *context, size_t index, struct error *err)
{
	struct import *self = context;
	const struct layer *layer = &self->source->layers.items[index];
	const char *path = layer_path(layer->id), *name = format("%zu", index);

	self->layers[index] = open_locked(self->store->cache.fd, path);
	if (self->layers[index] >= 0) {
		if (layer_store_is_intact(self->layers[index])) {
			progress_add(layer->size);
			return 0;
		}
		close_fd(&self->layers[index]);
		store_discard(self->store, path);
	}
	if (!layer->read)
		return fail(err, "it is no longer in the cache");
	self->fresh[index] = true;
	if (mkdirat(self->work.fd, name, 0700) < 0 ||
	    (self->layers[index] = open_locked(self->work.fd, name)) < 0)
		return fail_errno(err, "make a directory for it");
	return layer_store_unpack(layer, self->layers[index], err);
}

static int merge_layers(const struct import *self, struct merge *merge, struct error *err)
{
	size_t count = self->source->layers.count;

	for (merge_start(merge); merge->layer < count; merge->layer++) {
		auto_close int list =
			openat(self->layers[merge->layer], LAYER_LIST, O_RDONLY | O_CLOEXEC);

		if (entry_list_read(list, &merge->sink, err) < 0)
			return self->source->has_config ? fail_within(err, "layer %u of %zu",
								      merge->layer + 1U, count)
							: -1;
	}
	if (self->source->has_config)
		merge_drop_aufs_records(merge);
	return 0;
}

static int build_tree(const struct import *self, int tree, struct error *err)
{
	struct image_record *record = &self->source->record;
	struct merge merge;

	if (merge_layers(self, &merge, err) < 0 ||
	    tree_store_write(&merge, self->layers, self->with_owners, tree, err) < 0)
		return -1;
	if (!self->source->has_config) {
		auto_close int root = openat(tree, TREE_ROOT, O_PATH | O_CLOEXEC);

		scripts_describe_directory(root, record);
	}

	const char *text = json_format(record_to_json(record));

	if (file_write(tree, TREE_RECORD, text, strlen(text), 0600) < 0 || tree_stamp(tree) < 0)
		return fail_errno(err, "finish the tree");
	return 0;
}

static int publish(const struct import *self, struct error *err)
{
	const char *path = cache_tree_path(self->source->record.digest);
	int cache = self->store->cache.fd;

	/*
	 * If another import has published a layer meanwhile, its copy stays. The tree's hard links
	 * keep the files of our copy.
	 */
	for (size_t i = 0; i < self->source->layers.count; i++)
		if (self->fresh[i])
			renameat(self->work.fd, format("%zu", i), cache,
				 layer_path(self->source->layers.items[i].id));
	if (!file_exists(cache, path_join(path, TREE_MARKER)) ||
	    !file_exists(cache, path_join(path, tree_boot_stamp())))
		store_discard(self->store, path);

	int result = renameat(self->work.fd, "tree", cache, path);

	if (result < 0 && (errno == ENOTEMPTY || errno == EEXIST) && self->with_owners) {
		renameat(self->work.fd, "tree/" TREE_OWNERS, cache, path_join(path, TREE_OWNERS));
		result = renameat(self->work.fd, "tree/" TREE_OWNED_ROOT, cache,
				  path_join(path, TREE_OWNED_ROOT));
	}
	return result < 0 && errno != ENOTEMPTY && errno != EEXIST
		       ? fail_errno(err, "publish the tree")
		       : 0;
}

static int import_into(struct import *self, struct error *err)
{
	if (locked_dir_create(self->store->staging.fd, &self->work) < 0 ||
	    mkdirat(self->work.fd, "tree", 0700) < 0)
		return fail_errno(err, "start to unpack it");

	auto_close int tree = open_locked(self->work.fd, "tree");

	if (source_each_layer(self->source, "unpacking", obtain_layer, self, err) < 0 ||
	    build_tree(self, tree, err) < 0 || publish(self, err) < 0)
		return -1;
	take_fd(&tree);
	return 0;
}

int store_import(struct store *store, struct source *source, bool with_owners, struct error *err)
{
	struct import self = { store, source, .work.fd = -1, .with_owners = with_owners };
	mode_t saved_umask = umask(0);

	array_each (layer, self.layers)
		*layer = -1;

	int result = import_into(&self, err);

	array_each (layer, self.layers)
		close_fd(layer);
	locked_dir_remove(&self.work);
	umask(saved_umask);
	return result;
}

bool store_recover(struct store *store, const struct image_record *record, bool with_owners)
{
	auto_close int tree = open_locked(store->cache.fd, cache_tree_path(record->digest));
	struct image_name name = { .kind = IMAGE_DIGEST, .text = record->reference };
	struct source source = { .name = &name, .record = *record, .has_config = true };
	struct error ignored;

	/* An import does not sync, so files may be empty after a crash. */
	if (tree >= 0 && file_exists(tree, TREE_MARKER) &&
	    tree_store_check(tree, false, &ignored) == 0) {
		if (tree_stamp(tree) < 0)
			return false;
		if (!with_owners || file_exists(tree, TREE_OWNED_ROOT))
			return true;
		/* A library's record does not name the layers that the tree was made of. */
		if (!record_read(tree, TREE_RECORD, &source.record))
			return false;
	}
	close_fd(&tree);
	list_each (id, &source.record.layers)
		list_add(&source.layers, { .id = *id });
	return source.layers.count && source.layers.count <= LAYERS_MAX &&
	       store_import(store, &source, with_owners, &ignored) == 0;
}
