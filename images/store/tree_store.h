/* A merged tree in the cache: hard links to its layers' files, with a marker and a list. */
#pragma once

#include "images/layers/merge.h"

/*
 * Writes into tree, an empty directory. layers has a descriptor for each layer of the merge.
 * with_owners adds TREE_OWNED_ROOT.
 */
int tree_store_write(const struct merge *merge, const int *layers, bool with_owners, int tree,
		     struct error *err);

/* Compares the tree with its list: file types and sizes, and with thorough also the contents. */
int tree_store_check(int tree, bool thorough, struct error *err);

/* Reads the tree at this path with the owners and modes that the image's author gave it. */
struct layer tree_store_as_layer(const char *tree);
