#include "images/caching/hot_files.h"

#include <sys/file.h>
#include <sys/param.h>

#include "images/io/progress.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

#define DRAFT "draft"
#define LOCK "lock"
#define POLL_SECONDS 0.1

/* A file is kept if jobs have read at least one in this many of its blocks. */
enum { SPARSEST_USE = 32 };
/* When there are too many layers, the next takes over the files of all but the largest few. */
enum { LAYERS_LEFT_ALONE = 3 };

struct hot_layer {
	const char *name;
	uint64_t size;
};

struct filling {
	const struct store *store;
	const struct hot_request *request;
	const char *name;
	int copy;
	struct LIST_OF(struct hot_layer) layers; /* those that new jobs use, largest first */
	uint64_t bytes;				 /* of all layers, without the draft */
};

static int lock_copy(const struct filling *self, struct error *err)
{
	auto_close int fd = openat(self->copy, LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	double deadline = clock_now() + self->request->patience_seconds;

	while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (clock_now() >= deadline) {
			error_set(err, "a running job is copying its files now; leave that to it");
			err->number = EBUSY;
			return -1;
		}
		clock_sleep(POLL_SECONDS);
	}
	return fd < 0 ? fail_errno(err, "write to %s", self->store->cache.path) : take_fd(&fd);
}

/* Removes a layer or the draft. The rename hides it at once, even if this process is killed. */
static bool remove_if_idle(const struct filling *self, const char *name)
{
	auto_close int fd = openat(self->copy, name, O_LIST);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
		return false;
	store_discard(self->store, format(CACHE_COPIES "/%s/%s", self->name, name));
	close_fd(&fd);
	locked_dir_sweep(self->store->cache.fd);
	return true;
}

static int larger_first(const void *a, const void *b)
{
	uint64_t left = ((const struct hot_layer *)a)->size;
	uint64_t right = ((const struct hot_layer *)b)->size;

	return (left < right) - (left > right);
}

/* Removes the layers that are retired or may be damaged, as soon as no job has them mounted. */
static void survey_layers(struct filling *self)
{
	struct words names;

	self->layers.count = self->bytes = 0;
	directory_names(self->copy, ".", &names);
	list_each (name, &names) {
		if (!after(*name, HOT_LAYER_PREFIX))
			continue;

		auto_close int layer = hot_layer_open(self->copy, *name);
		uint64_t size = copy_read_number(self->copy, path_join(*name, COPY_SIZE));

		if (layer >= 0)
			list_add(&self->layers, { *name, size });
		if (layer >= 0 || !remove_if_idle(self, *name))
			self->bytes += size;
	}
	if (self->layers.count)
		qsort(self->layers.items, self->layers.count, sizeof *self->layers.items,
		      larger_first);
}

static size_t layers_left_alone(const struct filling *self)
{
	return self->layers.count < HOT_LAYERS_MAX ? self->layers.count : LAYERS_LEFT_ALONE;
}

/* Returns the files that the traces have read enough of, and that no layer has. */
static struct inode_set new_files(const struct filling *self)
{
	const struct hot_request *request = self->request;
	auto_reader struct squashfs_reader *reader = squashfs_reader_new(request->image);
	uint64_t bytes_per_read = (uint64_t)squashfs_block_size(request->image) * SPARSEST_USE;
	struct inode_set kept = { 0 }, read = { 0 }, wanted = { 0 };
	struct stat status;

	list_each (layer, &self->layers)
		inode_set_add_layer(&kept, self->copy, layer->name);
	inode_set_sort(&kept);
	for (size_t t = 0; t < request->trace_count; t++)
		for (size_t i = 0; i < request->traces[t].count; i++)
			list_add(&read, request->traces[t].reads[i].inode);
	inode_set_sort(&read);

	auto_free uint64_t *reads = allocate(read.count * sizeof *reads);

	for (size_t t = 0; t < request->trace_count; t++)
		for (size_t i = 0; i < request->traces[t].count; i++)
			reads[inode_set_find(&read, request->traces[t].reads[i].inode)]++;
	list_each (inode, &read)
		if (inode_set_find(&kept, *inode) < 0 &&
		    squashfs_stat(reader, *inode, &status, NULL) == 0 &&
		    (uint64_t)status.st_size <= reads[inode - read.items] * bytes_per_read)
			list_add(&wanted, *inode);
	return wanted;
}

/* A draft is continued only in the boot that began it, because it is not synced. */
static int open_draft(const struct filling *self, struct error *err)
{
	auto_close int draft = openat(self->copy, DRAFT, O_LIST);

	if (draft >= 0 && tree_is_current(draft))
		return take_fd(&draft);
	close_fd(&draft);
	remove_if_idle(self, DRAFT);
	if (mkdirat(self->copy, DRAFT, 0700) < 0 ||
	    (draft = openat(self->copy, DRAFT, O_LIST)) < 0 || tree_make_marker(draft) < 0 ||
	    mkdirat(draft, TREE_ROOT, 0755) < 0 || tree_stamp(draft) < 0)
		return fail_errno(err, "write to %s", self->store->cache.path);
	return take_fd(&draft);
}

static int publish(const struct filling *self, int draft, const struct hot_tree *tree,
		   struct error *err)
{
	const char *name = format(HOT_LAYER_PREFIX "%jx", (uintmax_t)(clock_unix() * 1e6));

	if (!file_has_contents_of(self->request->file, self->request->identity))
		return fail(err, "it has changed meanwhile; try again");
	if (copy_write_number(draft, COPY_SIZE, tree->bytes) < 0 ||
	    copy_write_number(draft, HOT_LAYER_DIRECTORIES, tree->directories.count) < 0 ||
	    renameat(self->copy, DRAFT, self->copy, name) < 0)
		return fail_errno(err, "write to %s", self->store->cache.path);
	for (size_t i = layers_left_alone(self); i < self->layers.count; i++)
		file_write(self->copy, path_join(self->layers.items[i].name, HOT_LAYER_RETIRED), "",
			   0, 0600);
	return 0;
}

static int add_layer(const struct filling *self, struct inode_set files, struct error *err)
{
	const struct hot_request *request = self->request;
	auto_close int draft = open_draft(self, err);

	if (draft < 0)
		return -1;
	/* The list only grows, so every file that the draft already has gets finished. */
	inode_set_add_layer(&files, self->copy, DRAFT);
	for (size_t i = layers_left_alone(self); i < self->layers.count; i++)
		inode_set_add_layer(&files, self->copy, self->layers.items[i].name);
	inode_set_sort(&files);

	const struct hot_tree tree = hot_tree_find(request->image, &files);
	auto_close int root = openat(draft, TREE_ROOT, O_PATH | O_CLOEXEC);

	if (copy_store_reserve(self->store, self->copy, self->bytes + tree.bytes, &request->room,
			       err) < 0)
		return -1;
	if (inode_set_write(&files, draft) < 0)
		return fail_errno(err, "write to %s", self->store->cache.path);
	progress_start("copying the files that its jobs read", tree.bytes, false);

	int result = hot_tree_write(&tree, request->image, root, request->threads, err);

	progress_stop();
	return result < 0 ? -1 : publish(self, draft, &tree, err);
}

int hot_files_add(const struct store *store, const struct hot_request *request, uint64_t *bytes,
		  struct error *err)
{
	const char *name = copy_name_of_hot_files(request->identity);
	auto_close int copy = copy_store_open(store, name, err);
	struct filling self = { store, request, name, .copy = copy };
	auto_close int lock = copy < 0 ? -1 : lock_copy(&self, err);

	if (lock < 0)
		return -1;
	survey_layers(&self);

	struct inode_set files = new_files(&self);
	int result = files.count || file_exists(copy, DRAFT) ? add_layer(&self, files, err) : 0;

	/* A draft that cannot be finished would only take the room that jobs need. */
	remove_if_idle(&self, DRAFT);
	survey_layers(&self);
	copy_write_number(copy, COPY_SIZE, self.bytes);
	*bytes = self.bytes;
	return result;
}
