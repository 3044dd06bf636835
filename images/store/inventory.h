/* Lists the images in the cache and in the libraries. */
#pragma once

#include <time.h>

#include "images/index/places.h"
#include "images/index/record.h"

struct stored_name {
	const char *reference;
	const char *path; /* the path of the name's record */
};

/* A SIF of a library, or a layer in the cache. */
struct stored_file {
	const char *path;
	const char *identity; /* the same for each link to the file */
	uint64_t size;
	bool is_borrowed; /* it is a symbolic link, so its space is another library's */
};

struct stored_image {
	struct image_record record;
	const char *library; /* NULL for an image in the cache */
	const char *path;    /* the SIF, or the tree's directory */
	struct LIST_OF(struct stored_name) names;
	struct LIST_OF(struct stored_file) files;
	uint64_t size;		/* includes the parts or the layers that it shares */
	uint64_t unshared_size; /* the part of size that is in no layer */
	time_t last_used;
};

struct inventory LIST_OF(struct stored_image);

/* Both append to inventory, least recently used first. */
void inventory_add_cache(struct inventory *inventory, const struct cache *cache);
/* Returns the path of a record that it could not read, or NULL. */
const char *inventory_add_library(struct inventory *inventory, const char *library);

/* Returns how much of the image's size another image of all, or another library, has too. */
uint64_t inventory_shared_size(const struct inventory *all, const struct stored_image *image);

/* Returns the disk space that a cached layer takes. */
uint64_t inventory_layer_size(const struct cache *cache, const char *id);
