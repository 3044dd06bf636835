#include "images/caching/inode_set.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "images/index/copies.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"

#define LIST_BYTES_MAX (16 * MIB)
#define NEW_LIST HOT_LAYER_INODES ".new"

void inode_set_add_layer(struct inode_set *set, int directory, const char *layer)
{
	struct bytes list;
	uint64_t inode;

	if (file_read(directory, path_join(layer, HOT_LAYER_INODES), LIST_BYTES_MAX, &list) < 0)
		return;
	for (size_t at = 0; at + sizeof inode <= list.size; at += sizeof inode) {
		memcpy(&inode, list.data + at, sizeof inode);
		list_add(set, inode);
	}
}

static int compare(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

void inode_set_sort(struct inode_set *set)
{
	size_t kept = 0;

	if (set->count)
		qsort(set->items, set->count, sizeof *set->items, compare);
	list_each (inode, set)
		if (!kept || set->items[kept - 1] != *inode)
			set->items[kept++] = *inode;
	set->count = kept;
}

long inode_set_find(const struct inode_set *set, uint64_t inode)
{
	const uint64_t *found =
		set->count ? bsearch(&inode, set->items, set->count, sizeof inode, compare) : NULL;

	return found ? found - set->items : -1;
}

int inode_set_write(const struct inode_set *set, int layer)
{
	if (file_write(layer, NEW_LIST, set->items, set->count * sizeof *set->items, 0600) < 0)
		return -1;
	return renameat(layer, NEW_LIST, layer, HOT_LAYER_INODES);
}
