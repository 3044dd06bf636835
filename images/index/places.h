/* Where things lie in the cache and in a library. berth-images(7) describes both. */
#pragma once

#include "runtime/base/error.h"

enum { CACHE_VERSION = 2 };

struct cache {
	const char *path; /* of this format's part of it, for this primary group */
	int fd;
};

#define CACHE_MANIFESTS "manifests"

/* In a tree's directory: */
#define TREE_ROOT "root"
#define TREE_RECORD "record.json"
#define TREE_LIST "list"
#define TREE_MARKER "marker"
#define TREE_COPIED "copied" /* how many bytes could not be linked from the layers */

const char *cache_part_name(int version);
/* Makes it if need be, and checks that it is the user's alone. */
int cache_open(const char *path, struct cache *cache, struct error *err);
/* Relative to the cache. */
const char *cache_tree_path(const char *digest);
/* In a tree's directory: the file that says that the tree was seen whole since this boot. */
const char *tree_boot_stamp(void);

const char *library_sif_path(const char *library, const char *digest);
const char *library_record_path(const char *library, const char *digest);
