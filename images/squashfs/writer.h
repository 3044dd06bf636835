/* Puts a squashfs together from packed layers and their merged tree. The same input, the same
 * bytes. */
#pragma once

#include <sqfs/super.h>

#include "images/layers/merge.h"
#include "images/squashfs/packer.h"

#define SUPERBLOCK_SIZE sizeof(sqfs_super_t)

struct squashfs_output {
	/* Gets, in order, all that follows the superblock, at most a block at a time. */
	int (*append)(struct squashfs_output *self, const void *data, size_t size,
		      struct error *err);
	uint64_t size; /* with the superblock and the checksums; a multiple of 4 KiB */
	char superblock[SUPERBLOCK_SIZE];
};

int squashfs_write(const struct merge *merge, struct packed_layer *layers, size_t layer_count,
		   struct squashfs_output *output, struct error *err);
