/* Applies a job's changes to the layer of an overlay file, so that it shows what the job saw. */
#pragma once

#include "images/layers/layer.h"

/*
 * root is the top of the mounted file system. The paths in not_in_image, which is sorted, need no
 * whiteout. On failure the layer is left half changed.
 */
int overlay_apply(const struct layer *changes, const struct words *not_in_image, int root,
		  struct error *err);
