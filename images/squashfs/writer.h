/* Assembles a squashfs from packed layers and their merged tree. The output is reproducible. */
#pragma once

#include <sqfs/super.h>

#include "images/layers/merge.h"
#include "images/squashfs/delta_header.h"
#include "images/squashfs/packer.h"

#define SUPERBLOCK_SIZE sizeof(sqfs_super_t)

struct squashfs_output {
	/* Receives all bytes after the superblock, in order and at most one block at a time. */
	int (*append)(struct squashfs_output *self, const void *data, size_t size,
		      struct error *err);
	const struct delta_base *base; /* set it to write a delta */
	/* The total size with the superblock and the checksums, a multiple of 4 KiB. */
	uint64_t size;
	char superblock[SUPERBLOCK_SIZE];
};

int squashfs_write(const struct merge *merge, struct packed_layer *layers, size_t layer_count,
		   struct squashfs_output *output, struct error *err);
