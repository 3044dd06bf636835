/*
 * A layer in the cache is a directory that holds its entry list and its files, named by number. No
 * name from an image is ever opened here, and every file is newly created.
 */
#pragma once

#include "images/layers/layer.h"

#define LAYER_LIST "list"

/* Unpacks layer into directory, which is empty. */
int layer_store_unpack(const struct layer *layer, int directory, struct error *err);

/* Opens a layer of the cache for reading, and holds it. Returns false unless it is whole. */
bool layer_store_open(int cache, const char *id, struct layer *layer);

/*
 * Gives a file of the layer a name in directory. With shows_owner, a file that is not root's gets
 * the attribute of runtime/base/owner.h. Plain jobs must not see that, so the layer keeps a second
 * copy of such a file. Returns 1 if it could not link and has copied, and -1 with errno on failure.
 */
int layer_store_link(int layer, const struct attributes *attributes, bool shows_owner,
		     int directory, const char *name);
/* Records the owner of a file, directory or device that is new, and sets its mode. */
int layer_file_set_owner(int directory, const char *name, const struct attributes *attributes);

/* Compares a file with its CRC-32, if it has one. */
bool layer_file_is_intact(int fd, const struct attributes *attributes);
/* Checks that every file exists with its size. A /tmp cleaner or a crash may have damaged some. */
bool layer_store_is_intact(int directory);
/* Returns the layer's approximate disk usage, or 0 if it is damaged. */
uint64_t layer_store_size(int directory);
