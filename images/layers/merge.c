#include "images/layers/merge.h"

#include <limits.h>
#include <sys/random.h>

#include "runtime/base/text.h"

#define TABLE_SIZE ((size_t)1 << 18)
#define BLOCK_SIZE (256 * KIB)
/* This holds about 1.5 million entries, and keeps an import under 200 MB. */
#define MEMORY_MAX (176 * MIB)

enum { LINKS_MAX = 40 };

static void *arena_allocate(struct merge *merge, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (size > merge->arena_left)
		merge->arena = allocate_permanent(merge->arena_left = BLOCK_SIZE);
	merge->memory_used += size;
	merge->arena_left -= size;
	return merge->arena + merge->arena_left;
}

static struct node **slot_of(const struct merge *merge, const struct node *parent, const char *name)
{
	uint64_t hash = text_hash(name, merge->seed + (uintptr_t)parent * 0x9e3779b97f4a7c15);
	struct node **slot = &merge->table[(hash ^ hash >> 32) % TABLE_SIZE];

	while (*slot && ((*slot)->parent != parent || !equal((*slot)->name, name)))
		slot = &(*slot)->collision;
	return slot;
}

static void remove_node(struct merge *merge, struct node *node)
{
	*slot_of(merge, node->parent, node->name) = node->collision;
	node->removed = true;
}

char *node_path(const struct node *node, char *path)
{
	if (!node->parent) {
		*path = 0;
	} else {
		char *end = strchr(node_path(node->parent, path), 0);

		stpcpy(stpcpy(end, end == path ? "" : "/"), node->name);
	}
	return path;
}

/*
 * Replaces any node of the same name. The limits are checked here because links can make a path
 * longer than any path in a layer.
 */
static struct node *add_node(struct merge *merge, struct node *parent, const char *name,
			     struct error *err)
{
	size_t size = strlen(name) + 1, length = size + strlen(parent->name) + 1, depth = 1;

	for (const struct node *above = parent->parent; above; above = above->parent, depth++)
		length += strlen(above->name) + 1;
	if (depth > PATH_DEPTH_MAX || length >= PATH_MAX) {
		error_set(err, "its path is past the limit of %d levels or %d bytes",
			  PATH_DEPTH_MAX, PATH_MAX - 2);
		return NULL;
	}
	if (merge->memory_used > merge->memory_max) {
		error_set(err, "the image is past the limit of about 1.5 million entries; put data "
			       "sets beside it and not in it");
		return NULL;
	}

	struct node *node = arena_allocate(merge, offsetof(struct node, name) + size + 1);
	struct node **slot = slot_of(merge, parent, name);

	memcpy(node->name, name, size);
	node->parent = parent;
	node->next_sibling = parent->first_child;
	node->attributes = (struct attributes){ .kind = ENTRY_DIRECTORY, .mode = 0755 };
	if (*slot) {
		(*slot)->removed = true;
		node->collision = (*slot)->collision;
	}
	return *slot = parent->first_child = node;
}

static void touch(const struct merge *merge, struct node *node)
{
	for (; node && node->touched != merge->layer; node = node->parent)
		node->touched = merge->layer;
}

static const char *keep_text(struct merge *merge, const char *text)
{
	return memcpy(arena_allocate(merge, strlen(text) + 1), text, strlen(text) + 1);
}

int merge_add_lower(struct merge *merge, struct node *directory, const struct layer_entry *entry,
		    struct error *err)
{
	struct node *node = add_node(merge, directory, entry->path, err);

	if (!node)
		return -1;
	node->attributes = entry->attributes;
	node->target = entry->target ? keep_text(merge, entry->target) : NULL;
	node->is_lower = true;
	node->is_unread = entry->attributes.kind == ENTRY_DIRECTORY;
	return 0;
}

static int read_lower(struct merge *merge, struct node *node, struct error *err)
{
	if (!node || !node->is_unread)
		return 0;
	node->is_unread = false;
	return merge->read_lower(merge, node, err);
}

bool node_is_unchanged(const struct node *node)
{
	if (!node->is_lower || node->touched || node->removed)
		return false;
	for (const struct node *child = node->first_child; child; child = child->next_sibling)
		if (!node_is_unchanged(child))
			return false;
	return true;
}

struct descent {
	struct merge *merge;
	/* Create the directories that have no entry of their own. */
	bool create;
	unsigned links;
};

/* Moves *at along path, as the kernel would in this root. *at becomes NULL if path is missing. */
static int descend(struct descent *descent, struct node **at, const char *path, size_t length,
		   struct error *err)
{
	for (const char *end = path + length; *at && path < end; path++) {
		char name[NAME_MAX + 1] = "";
		size_t size = strcspn(path, "/");

		if (size > NAME_MAX)
			return fail(err, "its path passes through a link with too long a name");
		memcpy(name, path, size);
		path += size;
		if (!size || equal(name, "."))
			continue;
		if (equal(name, "..")) {
			if (!(*at = (*at)->parent))
				return fail(err,
					    "its path passes through a link that points outside "
					    "the image's root; do not trust this image");
			continue;
		}

		if (read_lower(descent->merge, *at, err) < 0)
			return -1;

		struct node *next = *slot_of(descent->merge, *at, name);

		if (!next && descent->create && !(next = add_node(descent->merge, *at, name, err)))
			return -1;
		if (next && next->attributes.kind == ENTRY_SYMLINK) {
			if (++descent->links > LINKS_MAX)
				return fail(err, "its path passes through a loop of links");
			*at = *next->target == '/' ? descent->merge->root : *at;
			if (descend(descent, at, next->target, strlen(next->target), err) < 0)
				return -1;
		} else if (!next || next->attributes.kind == ENTRY_DIRECTORY) {
			*at = next;
		} else if (descent->create) {
			return fail(err, "%s in its path is not a directory", name);
		} else {
			*at = NULL;
		}
	}
	return read_lower(descent->merge, *at, err);
}

static int find_parent(struct merge *merge, const char *path, bool create, struct node **parent,
		       const char **name, struct error *err)
{
	struct descent descent = { merge, create, 0 };
	const char *slash = strrchr(path, '/');

	*parent = merge->root;
	*name = slash ? slash + 1 : path;
	return descend(&descent, parent, path, (size_t)(*name - path), err);
}

/* A whiteout hides only the entries of lower layers, wherever it comes in its own layer. */
static void hide_lower_below(struct merge *merge, struct node *directory)
{
	if (directory->pruned == merge->layer)
		return;
	directory->pruned = merge->layer;
	directory->is_lower &= !directory->is_unread;
	directory->is_unread = false;
	node_each_child (child, directory) {
		if (child->touched == merge->layer)
			hide_lower_below(merge, child);
		else
			remove_node(merge, child);
	}
}

static int apply_whiteout(struct merge *merge, const struct layer_entry *entry, struct error *err)
{
	struct descent descent = { merge, false, 0 };
	struct node *node = merge->root;
	const char *name;

	if (entry->attributes.kind == ENTRY_OPAQUE) {
		if (descend(&descent, &node, entry->path, strlen(entry->path), err) < 0)
			return -1;
	} else {
		if (find_parent(merge, entry->path, false, &node, &name, err) < 0)
			return -1;
		node = node ? *slot_of(merge, node, name) : NULL;
		if (node && node->touched != merge->layer) {
			remove_node(merge, node);
			return 0;
		}
	}
	if (node)
		hide_lower_below(merge, node);
	return 0;
}

static int find_linked(struct merge *merge, const char *path, const struct node **linked,
		       struct error *err)
{
	struct node *parent;
	const char *name;

	if (find_parent(merge, path, false, &parent, &name, err) < 0)
		return -1;
	*linked = parent ? *slot_of(merge, parent, name) : NULL;
	if (!*linked || (*linked)->attributes.kind == ENTRY_DIRECTORY)
		return fail(err, "it is a hard link to %s, which is no file of the image", path);
	return 0;
}

static int apply_entry(struct merge *merge, const struct layer_entry *entry, struct error *err)
{
	enum entry_kind kind = entry->attributes.kind;
	const struct node *linked = NULL;
	struct node *parent, *node;
	const char *name;

	if (kind == ENTRY_WHITEOUT || kind == ENTRY_OPAQUE)
		return apply_whiteout(merge, entry, err);
	if (!*entry->path)
		return kind == ENTRY_DIRECTORY ? 0 : fail(err, "the root is not a directory");
	if ((kind == ENTRY_HARD_LINK && find_linked(merge, entry->target, &linked, err) < 0) ||
	    find_parent(merge, entry->path, true, &parent, &name, err) < 0)
		return -1;
	node = *slot_of(merge, parent, name);

	const struct attributes below =
		node && node->attributes.kind == kind ? node->attributes : (struct attributes){ 0 };

	if ((!node || node->attributes.kind != ENTRY_DIRECTORY || kind != ENTRY_DIRECTORY) &&
	    !(node = add_node(merge, parent, name, err)))
		return -1;
	if (read_lower(merge, node, err) < 0)
		return -1;
	node->is_lower = linked && linked->is_lower;
	node->attributes = linked ? linked->attributes : entry->attributes;
	if (node->attributes.uid == OWNER_AS_BELOW) {
		node->attributes.uid = below.uid;
		node->attributes.gid = below.gid;
	}
	node->layer = linked ? linked->layer : merge->layer;
	if (linked)
		node->target = linked->target;
	else if (kind == ENTRY_SYMLINK)
		node->target = keep_text(merge, entry->target);
	touch(merge, node);
	return 0;
}

static int take(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	(void)contents;
	if (apply_entry((struct merge *)sink, entry, err) < 0)
		return fail_within(err, "the entry %.200s", entry->path);
	return 0;
}

void merge_start(struct merge *merge)
{
	*merge = (struct merge){ .sink.take = take,
				 .memory_max = MEMORY_MAX,
				 .table = allocate_permanent(TABLE_SIZE * sizeof(struct node *)) };
	/* The seed is random so that nobody can craft an image whose names all collide. */
	if (getrandom(&merge->seed, sizeof merge->seed, GRND_NONBLOCK) < 0)
		merge->seed = (uintptr_t)merge;
	merge->root = arena_allocate(merge, sizeof *merge->root + 1);
	merge->root->attributes = (struct attributes){ .kind = ENTRY_DIRECTORY, .mode = 0755 };
}

void merge_drop_aufs_records(struct merge *merge)
{
	node_each_child (child, merge->root)
		if (after(child->name, ".wh..wh."))
			remove_node(merge, child);
}

int merge_read_path(struct merge *merge, const char *path, struct error *err)
{
	struct node *node = merge->root;

	return descend(&(struct descent){ merge, false, 0 }, &node, path, strlen(path), err);
}

struct node *merge_find(const struct merge *merge, const char *path)
{
	struct words names = text_split(path, '/');
	struct node *node = merge->root;

	list_each (name, &names)
		node = node ? *slot_of(merge, node, *name) : NULL;
	return node;
}
