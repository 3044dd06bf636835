/* Finds the stored images that a user's argument refers to. */
#pragma once

#include "images/index/request.h"
#include "images/store/inventory.h"
#include "images/store/store.h"

/* Returns the images of the libraries, in their order, and then those of the cache. */
struct inventory selection_all(const struct image_request *request, const struct store *store);

struct selection {
	struct image_name name;
	bool by_digest;
	struct inventory images;
};

/* Matches word as a name, a path or a digest prefix. Finding no image is not a failure. */
int selection_find(const struct image_request *request, const struct store *store, const char *word,
		   struct selection *selection, struct error *err);

#define NOT_STORED "neither the library nor the cache has it; see berth image list"
