/*
 * A layer in the cache is a directory that holds its entry list and its files, named by number. No
 * name from an image is ever opened here, and every file is newly created.
 */
#pragma once

#include "images/layers/layer.h"

#define LAYER_LIST "list"

struct number_name {
	char text[12];
};

struct number_name layer_file_name(uint32_t number);

/* Unpacks layer into directory, which is empty. */
int layer_store_unpack(const struct layer *layer, int directory, struct error *err);

/* Opens a layer of the cache for reading, and holds it. Returns false unless it is whole. */
bool layer_store_open(int cache, const char *id, struct layer *layer);

/* Compares a file with its CRC-32, if it has one. */
bool layer_file_is_intact(int fd, const struct attributes *attributes);
/* Checks that every file exists with its size. A /tmp cleaner or a crash may have damaged some. */
bool layer_store_is_intact(int directory);
/* Returns the layer's approximate disk usage, or 0 if it is damaged. */
uint64_t layer_store_size(int directory);
