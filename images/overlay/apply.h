/* Applies a job's changes to the layer of an overlay file, so that it shows what the job saw. */
#pragma once

#include "images/layers/layer.h"

/* root is the top of the mounted file system. On failure the layer is left half changed. */
int overlay_apply(const struct layer *changes, int root, struct error *err);
