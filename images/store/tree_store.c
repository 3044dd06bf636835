#include "images/store/tree_store.h"

#include <limits.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "images/index/places.h"
#include "images/io/progress.h"
#include "images/io/workers.h"
#include "images/layers/entry_list.h"
#include "images/sources/inodes.h"
#include "images/store/layer_store.h"
#include "runtime/base/cpus.h"
#include "runtime/base/owner_list.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

enum { LINKING_THREADS_MAX = 8 };

struct writing {
	const int *layers;
	int root;
	bool shows_owners;
	struct entry_list *list; /* or NULL */
	bool has_owners;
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

		if (self->list && entry_list_add(self->list, &entry, err) < 0)
			return -1;
		self->has_owners |= entry_has_owner(&child->attributes);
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
	int copied = layer_store_link(self->layers[node->layer], &node->attributes,
				      self->shows_owners, directory, node->name);

	if (copied > 0)
		self->copied_bytes += node->attributes.size;
	return MIN(copied, 0);
}

/* Root emulation takes an empty file with the right attribute for a device. */
static int make_device(int directory, const struct node *node)
{
	if (mknodat(directory, node->name, S_IFREG, 0) < 0 ||
	    layer_file_set_owner(directory, node->name, &node->attributes) < 0)
		return -1;
	return set_time(directory, node->name, &node->attributes);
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
	case ENTRY_DEVICE:
		return self->shows_owners && node->attributes.device_type
			       ? make_device(directory, node)
			       : 0;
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
	    (self->shows_owners && entry_has_owner(&node->attributes) &&
	     layer_file_set_owner(directory, ".", &node->attributes) < 0) ||
	    set_time(directory, ".", &node->attributes) < 0)
		return fail_errno(err, "finish the directory %s", path);
	progress_add(0);
	return 0;
}

static int write_root(struct writing *self, const struct merge *merge, int tree, const char *name,
		      struct error *err)
{
	auto_close int root =
		mkdirat(tree, name, 0755) < 0 ? -1 : openat(tree, name, O_PATH | O_CLOEXEC);

	if (root < 0)
		return fail_errno(err, "start the tree");
	self->root = root;
	self->directories.count = 0;
	if (lay_out(self, merge->root, err) < 0)
		return -1;
	return workers_run(self->directories.count, MIN(cpus_count(), LINKING_THREADS_MAX),
			   fill_directory, self, err);
}

static int write_owner_list(const struct writing *self, int tree)
{
	struct owner_list owners = { 0 };
	char path[PATH_MAX];

	list_each (directory, &self->directories)
		node_each_child (child, *directory)
			owner_list_add(&owners, node_path(child, path),
				       entry_file_type(&child->attributes),
				       (struct owner){ .uid = child->attributes.uid,
						       .gid = child->attributes.gid });
	owner_list_finish(&owners);
	return owner_list_write(tree, TREE_OWNERS, &owners);
}

static int write_owned_root(struct writing *self, const struct merge *merge, int tree,
			    struct error *err)
{
	if (!self->has_owners || !owner_can_be_recorded(tree))
		return (self->has_owners && write_owner_list(self, tree) < 0) ||
				       symlinkat(TREE_ROOT, tree, TREE_OWNED_ROOT) < 0
			       ? fail_errno(err, "finish the tree")
			       : 0;
	self->list = NULL;
	self->shows_owners = true;
	return write_root(self, merge, tree, TREE_OWNED_ROOT, err);
}

int tree_store_write(const struct merge *merge, const int *layers, bool with_owners, int tree,
		     struct error *err)
{
	if (tree_make_marker(tree) < 0)
		return fail_errno(err, "start the tree");

	struct entry_list list;
	struct writing self = { .layers = layers, .list = &list };
	int result = entry_list_start(&list, openat(tree, TREE_LIST, O_FRESH, 0600), err);

	if (result == 0 && (result = write_root(&self, merge, tree, TREE_ROOT, err)) == 0)
		result = entry_list_finish(&list, err);
	entry_list_close(&list);
	if (result < 0 || (with_owners && write_owned_root(&self, merge, tree, err) < 0))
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
	if (attributes->kind == ENTRY_DEVICE)
		return 0;
	if (fstatat(self->root, entry->path, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail(err, "/%s is missing", entry->path);
	if ((status.st_mode & S_IFMT) != entry_file_type(attributes) ||
	    (S_ISREG(status.st_mode) && (uint64_t)status.st_size != attributes->size) ||
	    (self->thorough && attributes->crc && !has_crc(self->root, entry)))
		return fail(err, "/%s has changed", entry->path);
	return 0;
}

static int check_root(int tree, const char *name, bool thorough, struct error *err)
{
	auto_close int root = openat(tree, name, O_PATH | O_CLOEXEC);
	auto_close int list = openat(tree, TREE_LIST, O_RDONLY | O_CLOEXEC);
	struct checking self = { { check_entry }, root, thorough };

	return entry_list_read(list, &self.sink, err);
}

int tree_store_check(int tree, bool thorough, struct error *err)
{
	if (check_root(tree, TREE_ROOT, thorough, err) < 0)
		return -1;
	return file_exists(tree, TREE_OWNED_ROOT) && !path_link(tree, TREE_OWNED_ROOT)
		       ? check_root(tree, TREE_OWNED_ROOT, thorough, err)
		       : 0;
}

struct rereading {
	struct entry_sink sink;
	struct entry_sink *next;
	int root;
	struct hard_links links;
};

static int take_with_contents(struct entry_sink *sink, struct layer_entry *entry,
			      struct stream *unused, struct error *err)
{
	struct rereading *self = (struct rereading *)sink;
	struct stat status;

	(void)unused;
	if (entry->attributes.kind != ENTRY_FILE)
		return self->next->take(self->next, entry, NULL, err);

	auto_close int fd = openat(self->root, entry->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "read /%s in the cache", entry->path);

	struct layer_entry link = entry_from_status(&self->links, entry->path, &status);

	if (link.attributes.kind == ENTRY_HARD_LINK)
		return self->next->take(self->next, &link, NULL, err);

	auto_stream struct stream *contents =
		stream_with_progress(stream_from_file(fd, 0, entry->attributes.size));

	return self->next->take(self->next, entry, contents, err);
}

static int read_tree(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	auto_close int root = open(path_join(layer->context, TREE_ROOT), O_PATH | O_CLOEXEC);
	auto_close int list = open(path_join(layer->context, TREE_LIST), O_RDONLY | O_CLOEXEC);
	struct rereading self = { { take_with_contents }, sink, .root = root };
	int result = entry_list_read(list, &self.sink, err);

	hard_links_free(&self.links);
	return result;
}

struct layer tree_store_as_layer(const char *tree)
{
	return (struct layer){ "tree", 0, read_tree, tree };
}
