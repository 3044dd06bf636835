/* Which stored images a user's word means. */
#pragma once

#include "images/commands/commands.h"
#include "images/store/inventory.h"

/* The libraries in their order, then the cache. */
struct inventory selection_all(const struct image_request *request, const struct store *store);

struct selection {
	struct image_name name;
	bool by_digest;
	struct inventory images;
};

/* By name, by path, or by the start of a digest. Finding none is no failure. */
int selection_find(const struct image_request *request, const struct store *store, const char *word,
		   struct selection *selection, struct error *err);

#define NOT_STORED "neither the library nor the cache has it; see berth image list"
