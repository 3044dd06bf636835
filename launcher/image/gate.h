/*
 * Holds an image to the site's policy. Whatever runs an image, builds on it or queues it comes
 * through these two functions. They start berth-image only if no verdict is remembered.
 */
#pragma once

#include "images/index/lookup.h"

/* Call this before the image is fetched or read. */
int gate_check_name(const struct image_request *wanted, const struct image_name *name,
		    struct error *err);
/*
 * Call this for the image that the name led to. record is the one stored under the name. file is
 * the SIF that will be used, if it is open, and otherwise NULL.
 */
int gate_check_image(const struct image_request *wanted, const struct image_name *name,
		     const struct image_record *record, const struct image *file,
		     struct error *err);
