/* A set of references to inodes of a squashfs, such as those in a layer of hot files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/memory.h"

struct inode_set LIST_OF(uint64_t);

/* Adds the files of a layer. Call inode_set_sort() afterwards, and after any list_add(). */
void inode_set_add_layer(struct inode_set *set, int directory, const char *layer);
/* Sorts the set and drops repeated items. */
void inode_set_sort(struct inode_set *set);
/* Returns the inode's index, or -1. */
long inode_set_find(const struct inode_set *set, uint64_t inode);
/* Replaces a layer's list in one step. Failure is in errno. */
int inode_set_write(const struct inode_set *set, int layer);
