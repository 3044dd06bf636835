/*
 * Layers merged into one tree, in memory: whiteouts, opaque directories, hard links, and paths
 * that pass through links. It touches no file, and no path in the result has a link in it.
 */
#pragma once

#include "images/layers/layer.h"

struct node {
	struct node *parent, *first_child, *next_sibling;
	struct node *collision; /* in the table by parent and name */
	const char *target;	/* of a symbolic link */
	struct attributes attributes;
	uint16_t layer;	  /* a file is the one with this layer and attributes.number */
	uint16_t touched; /* the last layer that named it, or anything below it */
	uint16_t pruned;  /* the last layer that hid what lower ones had below it */
	bool removed;
	char name[];
};

struct merge {
	struct entry_sink sink; /* takes the entries of the current layer, in order */
	uint16_t layer;		/* from 0, counted by the caller */
	struct node *root;
	struct node **table;
	uint64_t seed;
	char *room; /* of the block that nodes are cut from */
	size_t room_left, memory_used, memory_max;
};

void merge_start(struct merge *merge);
/* Old Docker's layers have hard links into /.wh..wh.plnk, so it can only go after the last. */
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

/* Follows no link. NULL if it is not there. */
struct node *merge_find(const struct merge *merge, const char *path);
/* Into a buffer of PATH_MAX: relative, and "" for the root. */
char *node_path(const struct node *node, char *path);
