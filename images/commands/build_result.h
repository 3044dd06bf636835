/* The verbs that turn the last stage of a build into an image. */
#pragma once

#include "images/index/request.h"
#include "images/store/store.h"

/* Adds the scripts that describe the image, and prints the parts of the result. */
int command_step_finish(const struct image_request *request, struct store *store,
			struct error *err);
/* Stores that under the request's names in the library, and as one SIF in its output. */
int command_step_store(const struct image_request *request, struct store *store, struct error *err);
