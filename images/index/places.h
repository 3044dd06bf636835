/* The paths inside the cache and inside a library. berth-images(7) describes both layouts. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

enum { CACHE_VERSION = 3 };

struct cache {
	/* The cache's subdirectory for this CACHE_VERSION and the user's primary group. */
	const char *path;
	int fd;
};

#define CACHE_MANIFESTS "manifests"
#define CACHE_STAGINGS "stagings"

/* The files in a tree's directory. */
#define TREE_ROOT "root"
/*
 * The root for jobs with --root, whose files have the attributes of runtime/base/owner.h. It is
 * made when such a job first needs it, and is a link to TREE_ROOT if it would be no different.
 */
#define TREE_OWNED_ROOT "root-with-owners"
/* The list of runtime/base/owner_list.h, if the cache cannot hold those attributes. */
#define TREE_OWNERS "owners"
#define TREE_RECORD "record.json"
#define TREE_LIST "list"
#define TREE_MARKER "marker"
/* Holds the number of bytes that were copied because they could not be linked from the layers. */
#define TREE_COPIED "copied"

const char *cache_part_name(int version);
/* Creates the cache if it is missing, and checks that it is private to the user. */
int cache_open(const char *path, struct cache *cache, struct error *err);
/* Returns the path of an image's tree, relative to the cache. */
const char *cache_tree_path(const char *digest);
/* Returns the name of the file in a tree's directory that marks it as checked since this boot. */
const char *tree_boot_stamp(void);
/* The marker is dated 1970 and made first, so a cleaner that goes by age removes it first. */
int tree_make_marker(int tree);
/* Writes the boot stamp. This and the marker report failure in errno. */
int tree_stamp(int tree);
/* Returns whether a tree has both, so that neither a cleaner nor a crash can have damaged it. */
bool tree_is_current(int tree);

const char *library_sif_path(const char *library, const char *digest);
const char *library_record_path(const char *library, const char *digest);
/* The parts of derived images are in this directory of a library. */
#define LIBRARY_PARTS "parts"
const char *library_part_path(const char *library, const char *name);
/* Returns the digest that a library's file is named after, or NULL for any other name. */
const char *library_file_digest(const char *path);
/* Returns whether the path leads to an image or a part in any library, even one of another user. */
bool path_is_in_library(const char *path);
