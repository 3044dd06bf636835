/* Reads an overlay as a layer, so that an image can be written with the overlay's files in it. */
#pragma once

#include "images/layers/layer.h"

/* path names a directory, a squashfs or an ext3 file, which is opened when the layer is read. */
struct layer overlay_layer(const char *path);
/* Returns the overlay that is embedded in the open SIF. */
struct layer embedded_overlay_layer(int sif, const char *id);
