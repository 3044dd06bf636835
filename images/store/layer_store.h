/*
 * A layer in the cache: a directory with a list of its entries, and its files under their
 * numbers. No name from an image is ever opened here, and every file is new.
 */
#pragma once

#include "images/layers/layer.h"

#define LAYER_LIST "list"

struct number_name {
	char text[12];
};

struct number_name layer_file_name(uint32_t number);

/* Into directory, which is empty. */
int layer_store_unpack(const struct layer *layer, int directory, struct error *err);

/* Whether every file is there at its size: a cleaner or a crash may have been at it. */
bool layer_store_is_whole(int directory);
/* About what it takes on disk; 0 if it is damaged. */
uint64_t layer_store_size(int directory);
