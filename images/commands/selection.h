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
	struct inventory all; /* the images that were searched */
};

/* Matches word as a name, a path or a digest prefix. Finding no image is not a failure. */
int selection_find(const struct image_request *request, const struct store *store, const char *word,
		   struct selection *selection, struct error *err);

/* Parses word as berth run does, and also takes the start of a stored image's digest. */
int selection_parse(const struct image_request *request, const struct store *store,
		    const char *word, struct image_name *name, struct error *err);

/* Returns whether other users may have built on the library's images. */
bool library_is_sites(const struct image_request *request, const char *library);

#define MEND_DERIVED "pull its base again, or else remove each damaged image and build it again"
#define NOT_STORED "neither the library nor the cache has it; see berth image list"
