/* Writes the inode and directory tables of a squashfs, for a merged tree whose data is placed. */
#pragma once

#include <sqfs/super.h>

#include "images/layers/merge.h"
#include "images/squashfs/delta_header.h"
#include "images/squashfs/owner_ids.h"
#include "images/squashfs/packer.h"

static inline void destroy_sqfs_object(void *pointer)
{
	sqfs_destroy(*(void **)pointer);
}

#define auto_sqfs scoped(destroy_sqfs_object)

struct tree_to_write {
	const struct node *root;
	struct packed_layer *layers;
	const struct delta_base *base; /* NULL unless a delta is written */
	const struct owner_ids *ids;
};

/* Appends both tables to file and records them in super. Returns 0 or libsquashfs's error. */
int tables_write_tree(const struct tree_to_write *tree, sqfs_file_t *file,
		      sqfs_compressor_t *compressor, sqfs_super_t *super);
