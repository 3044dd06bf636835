/* Adds what Apptainer expects and an OCI image lacks: /.singularity.d and mount points. */
#pragma once

#include "images/index/record.h"
#include "images/layers/merge.h"

/*
 * Returns the layer that adds these files to the tree merged so far. With from_config, the scripts
 * are generated from the record. Otherwise an image that has scripts keeps them.
 */
struct layer additions_layer(const struct merge *merge, const struct image_record *record,
			     bool from_config);
/* Call this first if the merge is on a lower image, to read the directories that matter. */
int additions_prepare(struct merge *merge, struct error *err);
/* Returns a layer that replaces the image's labels. */
struct layer labels_layer(const json_t *labels);
