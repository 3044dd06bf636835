/* What the cache and the libraries hold. */
#pragma once

#include <time.h>

#include "images/index/places.h"
#include "images/index/record.h"

struct stored_name {
	const char *reference;
	const char *path; /* of its record */
};

struct stored_image {
	struct image_record record;
	const char *library; /* NULL in the cache */
	const char *path;    /* the SIF, or the tree's directory */
	struct LIST_OF(struct stored_name) names;
	uint64_t size;		/* in the cache, with the layers that it shares */
	uint64_t unshared_size; /* the part of that which is in no layer */
	time_t last_used;
};

struct inventory LIST_OF(struct stored_image);

/* Both append, least lately used first. */
void inventory_add_library(struct inventory *inventory, const char *library);
void inventory_add_cache(struct inventory *inventory, const struct cache *cache);

/* What a layer of the cache takes on disk. */
uint64_t inventory_layer_size(const struct cache *cache, const char *id);
