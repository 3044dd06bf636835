/* Lists the images in the cache and in the libraries. */
#pragma once

#include <time.h>

#include "images/index/places.h"
#include "images/index/record.h"

struct stored_name {
	const char *reference;
	const char *path; /* the path of the name's record */
};

struct stored_image {
	struct image_record record;
	const char *library; /* NULL for an image in the cache */
	const char *path;    /* the SIF, or the tree's directory */
	struct LIST_OF(struct stored_name) names;
	uint64_t size;		/* for a cached image, includes shared layers */
	uint64_t unshared_size; /* the part of size that is in no layer */
	time_t last_used;
};

struct inventory LIST_OF(struct stored_image);

/* Both append to inventory, least recently used first. */
void inventory_add_library(struct inventory *inventory, const char *library);
void inventory_add_cache(struct inventory *inventory, const struct cache *cache);

/* Returns the disk space that a cached layer takes. */
uint64_t inventory_layer_size(const struct cache *cache, const char *id);
