/* A merged tree in the cache: hard links to its layers' files, with a marker and a list. */
#pragma once

#include "images/layers/merge.h"

/* Into tree, an empty directory. layers has a descriptor for each layer of the merge. */
int tree_store_write(const struct merge *merge, const int *layers, int tree, struct error *err);

/* Compares it with its list: kinds and sizes, and if thorough the files' contents too. */
int tree_store_check(int tree, bool thorough, struct error *err);
