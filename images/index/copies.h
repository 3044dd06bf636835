/*
 * Finds the copies that a node's cache holds of what is on shared storage. A copy is a directory
 * that holds the pages of a file, the hot files of an image, or the tree of a staged dataset.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "images/index/places.h"
#include "runtime/base/words.h"

#define CACHE_COPIES "copies"

/* The files in a copy's directory. */
#define COPY_SIZE "size" /* the bytes that count towards the cache's limit */
#define COPY_DATA "data"
#define COPY_COMPLETE "complete" /* a staged dataset has passed its checks */

/* Hot files are kept in layers, as a layer must not change while it is mounted. */
#define HOT_LAYER_PREFIX "layer-"
#define HOT_LAYER_INODES "inodes"	    /* the files' references in the squashfs, sorted */
#define HOT_LAYER_DIRECTORIES "directories" /* how many directories are below the root */
#define HOT_LAYER_RETIRED "retired"	    /* a newer layer has its files */
enum { HOT_LAYERS_MAX = 6 };

/*
 * Returns a file name that differs whenever the open file is another or has changed, or NULL with
 * errno. It stays the same when the file system is mounted again.
 */
const char *file_identity(int fd);
/* Returns whether the file's bytes are those that it had under the identity. */
bool file_has_contents_of(int fd, const char *identity);

const char *copy_name_of_file(const char *identity);
const char *copy_name_of_hot_files(const char *identity);

/* Opens a copy, locks it against eviction and records its use. Failure is in errno. */
int copy_open(const struct cache *cache, const char *name);
/* Returns whether a staged dataset is whole, and has been since this boot. */
bool copy_is_complete(int copy);
/* Returns the number in one of the files above, or 0. */
uint64_t copy_read_number(int directory, const char *path);

/* Opens and locks a layer of hot files, unless no new job may use it. Otherwise returns -1. */
int hot_layer_open(int copy, const char *name);
/* A directory that is deleted from a mounted layer looks empty. A deleted file is harmless. */
bool hot_layer_has_lost_directories(int layer);
