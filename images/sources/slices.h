/* A squashfs as several layers, each with a share of its files, so that they unpack in parallel. */
#pragma once

#include "images/layers/layer.h"
#include "images/squashfs/reader.h"

struct layers squashfs_slices(struct squashfs *image, const char *id);
/* Reads every entry in order, each directory before its contents. Hard links become copies. */
int squashfs_read_whole(struct squashfs *image, struct entry_sink *sink, struct error *err);
/* Works like squashfs_read_whole, but keeps hard links. */
int squashfs_read_with_links(struct squashfs *image, struct entry_sink *sink, struct error *err);
