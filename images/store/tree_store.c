#include "images/store/tree_store.h"

#include <limits.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "images/index/places.h"
#include "images/io/progress.h"
#include "images/io/workers.h"
#include "images/layers/entry_list.h"
#include "images/store/layer_store.h"
#include "runtime/base/cpus.h"
#include "runtime/base/text.h"

enum { LINKING_THREADS_MAX = 8 };

struct writing {
	const int *layers;
	int root;
	struct entry_list list;
	struct LIST_OF(const struct node *) directories;
	atomic_uint_fast64_t copied_bytes;
};

static int set_time(int directory, const char *name, const struct attributes *attributes)
{
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
				    { attributes->seconds, attributes->nanoseconds } };

	return utimensat(directory, name, times, AT_SYMLINK_NOFOLLOW);
}

/* Makes the directories, and lists every node. */
static int lay_out(struct writing *self, const struct node *directory, struct error *err)
{
	list_add(&self->directories, directory);
	node_each_child (child, directory) {
		char path[PATH_MAX];
		struct layer_entry entry = { node_path(child, path), child->target,
					     .attributes = child->attributes };

		if (child->attributes.kind != ENTRY_DEVICE &&
		    entry_list_add(&self->list, &entry, err) < 0)
			return -1;
		if (child->attributes.kind != ENTRY_DIRECTORY)
			continue;
		if (mkdirat(self->root, path, usable_mode(&child->attributes)) < 0)
			return fail_errno(err, "make the directory %s", path);
		if (lay_out(self, child, err) < 0)
			return -1;
	}
	return 0;
}

static int link_file(struct writing *self, int directory, const struct node *node)
{
	int copied = file_link_or_copy(self->layers[node->layer],
				       layer_file_name(node->attributes.number).text, directory,
				       node->name);

	if (copied > 0)
		self->copied_bytes += node->attributes.size;
	return MIN(copied, 0);
}

static int make_node(struct writing *self, int directory, const struct node *node)
{
	switch (node->attributes.kind) {
	case ENTRY_FILE:
		return link_file(self, directory, node);
	case ENTRY_SYMLINK:
		return symlinkat(node->target, directory, node->name) < 0
			       ? -1
			       : set_time(directory, node->name, &node->attributes);
	case ENTRY_FIFO:
		return mkfifoat(directory, node->name, usable_mode(&node->attributes)) < 0
			       ? -1
			       : set_time(directory, node->name, &node->attributes);
	default:
		return 0;
	}
}

static int fill_directory(void *context, size_t index, struct error *err)
{
	struct writing *self = context;
	const struct node *node = self->directories.items[index];
	char path[PATH_MAX];
	auto_close int directory =
		openat(self->root, *node_path(node, path) ? path : ".", O_PATH | O_CLOEXEC);

	node_each_child (child, node)
		if (make_node(self, directory, child) < 0)
			return fail_errno(err, "create %s", node_path(child, path));
	/* Set the mode last: mkdir ignores setgid, and new entries below would inherit it. */
	if (((node->attributes.mode & (S_ISGID | S_ISUID)) &&
	     fchmodat(directory, ".", usable_mode(&node->attributes), 0) < 0) ||
	    set_time(directory, ".", &node->attributes) < 0)
		return fail_errno(err, "finish the directory %s", path);
	progress_add(0);
	return 0;
}

int tree_store_write(const struct merge *merge, const int *layers, int tree, struct error *err)
{
	if (tree_make_marker(tree) < 0 || mkdirat(tree, TREE_ROOT, 0755) < 0)
		return fail_errno(err, "start the tree");

	auto_close int root = openat(tree, TREE_ROOT, O_PATH | O_CLOEXEC);
	struct writing self = { .layers = layers, .root = root };
	int result = entry_list_start(&self.list, openat(tree, TREE_LIST, O_FRESH, 0600), err);

	if (result == 0 && (result = lay_out(&self, merge->root, err)) == 0)
		result = entry_list_finish(&self.list, err);
	entry_list_close(&self.list);
	if (result < 0 ||
	    workers_run(self.directories.count, MIN(cpus_count(), LINKING_THREADS_MAX),
			fill_directory, &self, err) < 0)
		return -1;

	const char *copied = format("%ju\n", (uintmax_t)self.copied_bytes);

	if (self.copied_bytes && file_write(tree, TREE_COPIED, copied, strlen(copied), 0600) < 0)
		return fail_errno(err, "finish the tree");
	return 0;
}

struct checking {
	struct entry_sink sink;
	int root;
	bool thorough;
};

static bool has_crc(int root, const struct layer_entry *entry)
{
	auto_close int fd = openat(root, entry->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	return layer_file_is_intact(fd, &entry->attributes);
}

static int check_entry(struct entry_sink *sink, struct layer_entry *entry, struct stream *unused,
		       struct error *err)
{
	const struct checking *self = (const struct checking *)sink;
	const struct attributes *attributes = &entry->attributes;
	struct stat status;

	(void)unused;
	if (fstatat(self->root, entry->path, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail(err, "/%s is missing", entry->path);
	if ((status.st_mode & S_IFMT) != entry_file_type(attributes) ||
	    (S_ISREG(status.st_mode) && (uint64_t)status.st_size != attributes->size) ||
	    (self->thorough && attributes->crc && !has_crc(self->root, entry)))
		return fail(err, "/%s has changed", entry->path);
	return 0;
}

int tree_store_check(int tree, bool thorough, struct error *err)
{
	auto_close int root = openat(tree, TREE_ROOT, O_PATH | O_CLOEXEC);
	auto_close int list = openat(tree, TREE_LIST, O_RDONLY | O_CLOEXEC);
	struct checking self = { { check_entry }, root, thorough };

	return entry_list_read(list, &self.sink, err);
}
