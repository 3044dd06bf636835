/* A squashfs as several layers, each with a share of its files, so that they unpack in parallel. */
#pragma once

#include "images/layers/layer.h"
#include "images/squashfs/reader.h"

struct layers squashfs_slices(struct squashfs *image, const char *id);
