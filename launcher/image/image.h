/* The launcher's side of images: its own records first, and berth-image only if there is work. */
#pragma once

#include "images/index/lookup.h"
#include "launcher/request/config.h"
#include "launcher/request/request.h"

struct image_request image_request_for(const struct request *request, const struct config *config);

/* Becomes berth-image, which says the rest. Comes back only on failure. */
int image_helper_exec(const char *verb, const struct image_request *wanted, struct error *err);

/* A squashfs that cannot be mounted, as a tree in the cache. NULL on failure. */
const char *image_unpack(const char *path, const struct config *config, struct error *err);
/* What the scripts in a squashfs say. */
int image_describe(const char *path, const struct config *config, struct image_record *record,
		   struct error *err);
/* Runs berth-image to its end. If that fails it has said why, and the result is its status. */
int image_helper_run(const char *verb, const struct image_request *wanted, struct bytes *answer,
		     struct error *err);
/* The same for a verb whose answer, if it fails, is the reason. */
int image_helper_ask(const char *verb, const struct image_request *wanted, struct bytes *answer,
		     struct error *err);

/* The record's reference is the name in full. */
int image_obtain(const struct request *request, const struct config *config, struct image *image,
		 struct error *err);
