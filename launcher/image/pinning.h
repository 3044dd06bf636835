/* Pins the image of a queued job, so that a later change of its tag or name has no effect. */
#pragma once

#include "images/index/request.h"

/* Returns whether the name or its digest means something only to berth. */
bool image_is_local(const struct image_request *wanted, const struct image_name *name);

/* Pulls the image into the library, and returns the reference by which berth run finds it there. If
 * direct is set, nothing is pulled, and the reference is for a pod. With wanted->dry_run, nothing
 * is pulled either, and a file that the library lacks keeps its path. */
int image_pin(const struct image_request *wanted, bool direct, const char **pinned,
	      struct error *err);
