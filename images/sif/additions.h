/* What Apptainer expects of an image and an OCI image lacks: /.singularity.d and mount points. */
#pragma once

#include "images/index/record.h"
#include "images/layers/merge.h"

/*
 * The layer that adds them to the tree merged so far. With from_config, scripts are written
 * from the record. Otherwise an image that has its own keeps them.
 */
struct layer additions_layer(const struct merge *merge, const struct image_record *record,
			     bool from_config);
/* The layer that replaces its labels. */
struct layer labels_layer(const json_t *labels);
