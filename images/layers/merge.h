/*
 * Merges layers into one tree in memory. This resolves whiteouts, opaque directories, hard links
 * and paths through symbolic links. It touches no file, and no path in the result passes through a
 * link.
 */
#pragma once

#include "images/layers/layer.h"

struct node {
	struct node *parent, *first_child, *next_sibling;
	/* The next node in the same bucket of the hash table, whose key is parent and name. */
	struct node *collision;
	const char *target; /* of a symbolic link */
	struct attributes attributes;
	/* A file's contents are identified by this layer and attributes.number. */
	uint16_t layer;
	/* The last layer that had an entry for this node or for anything below it. */
	uint16_t touched;
	/* The last layer that hid the lower layers' entries below this node. */
	uint16_t pruned;
	bool removed;
	/* The node is an inode of the lower image. A directory's entries are read when needed. */
	bool is_lower, is_unread;
	char name[];
};

struct merge {
	struct entry_sink sink; /* takes the entries of the current layer, in order */
	uint16_t layer;		/* the current layer; the caller counts from 0 */
	struct node *root;
	struct node **table;
	uint64_t seed;
	/* The block from which nodes are allocated. */
	char *arena;
	size_t arena_left, memory_used, memory_max;
	/* Calls merge_add_lower() for each entry of a directory of the lower image. */
	int (*read_lower)(struct merge *self, struct node *directory, struct error *err);
};

void merge_start(struct merge *merge);
/* Adds an entry of the lower image, which counts as layer 0. entry->path is only its name. */
int merge_add_lower(struct merge *merge, struct node *directory, const struct layer_entry *entry,
		    struct error *err);
/* Reads the lower image's directories along path, so that merge_find() sees their entries. */
int merge_read_path(struct merge *merge, const char *path, struct error *err);
/* Returns whether the node, and all below it, is still as in the lower image. */
bool node_is_unchanged(const struct node *node);
/*
 * Removes AUFS's .wh..wh.* entries. Call this after the last layer, because layers from old Docker
 * have hard links into /.wh..wh.plnk.
 */
void merge_drop_aufs_records(struct merge *merge);

static inline struct node *node_first_present(struct node *node)
{
	while (node && node->removed)
		node = node->next_sibling;
	return node;
}

#define node_each_child(child, directory)                                                          \
	for (struct node *child = node_first_present((directory)->first_child); child;             \
	     child = node_first_present(child->next_sibling))

/* Looks path up without following links. Returns NULL if it does not exist. */
struct node *merge_find(const struct merge *merge, const char *path);
/* Writes the node's relative path, "" for the root, into a buffer of PATH_MAX bytes. */
char *node_path(const struct node *node, char *path);
