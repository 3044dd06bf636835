/* Writes a layer out as plain files, for a step to mount. */
#pragma once

#include "images/layers/layer.h"

/*
 * The layer must name each directory before its contents, and nothing twice, as a copy_layer does.
 */
int layer_extract(const struct layer *layer, const char *directory, struct error *err);
