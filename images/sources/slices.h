/* A squashfs as several layers, each with a share of its files, so that they unpack in parallel. */
#pragma once

#include "images/layers/layer.h"
#include "images/squashfs/reader.h"

struct layers squashfs_slices(struct squashfs *image, const char *id);
/* All of it in order, each directory before its contents. A hard link comes as another file. */
int squashfs_read_whole(struct squashfs *image, struct entry_sink *sink, struct error *err);
