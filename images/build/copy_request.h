/* Turns berth's request for a step into a copy. It fetches what ADD names by URL. */
#pragma once

#include "images/build/copy.h"
#include "images/index/request.h"
#include "images/store/store.h"

/* image is what is copied into, or NULL. */
int copy_from_request(const struct image_request *request, const struct store *store,
		      struct squashfs *image, struct copy *copy, struct error *err);
