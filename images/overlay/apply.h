/* Applies a job's changes to the layer of an overlay file, so that it shows what the job saw. */
#pragma once

#include "images/ext3/superblock.h"
#include "images/layers/layer.h"

/*
 * root is the top of ext3, as mounted. The paths in not_in_image, which is sorted, need no
 * whiteout. On failure the layer is left half changed.
 */
int overlay_apply(const struct layer *changes, const struct words *not_in_image,
		  const struct ext3 *ext3, int root, struct error *err);
