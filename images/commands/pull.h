/* berth pull: stores an image as a SIF, in the first library or in a file. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/* A failure leaves the cache and the library as they were. */
int command_pull(const struct image_request *request, struct store *store, struct error *err);
/* Does the same for the request's first image, without -o, and prints no result. */
int pull_into_library(const struct image_request *request, struct store *store, const char **digest,
		      struct error *err);
