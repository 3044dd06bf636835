/* Cuts the files of one layer into squashfs blocks, and spools them. Small files share a block. */
#pragma once

#include "images/layers/entry_list.h"
#include "images/squashfs/spool.h"

struct fragment {
	struct spooled_block block;
	uint32_t size;	     /* before compression */
	uint32_t first_file; /* the number of the first file in it */
	uint32_t visible;    /* bytes that belong to files of the merged tree */
	uint32_t index;	     /* in the image's fragment table, once placed */
	bool placed;
};

struct packed_file {
	union {
		struct spooled_block *blocks; /* for a file of at least one block */
		struct fragment *fragment;    /* for a smaller file; NULL if empty */
	};
	uint64_t size;
	/* The file's offset in its fragment, or its blocks' offset in the image once placed. */
	uint64_t start;
	uint32_t links; /* the link count in the merged tree */
	uint32_t inode_number;
	uint64_t inode_reference;
};

struct packed_layer {
	struct entry_sink sink;
	struct spool *spool;
	struct entry_list list;
	struct packed_file *files; /* indexed by attributes.number */
	struct fragment *fragment; /* the fragment being filled */
	char *fragment_data;
};

static inline bool packed_in_fragment(const struct packed_file *file)
{
	return file->size < PACK_BLOCK_SIZE;
}

static inline size_t packed_block_count(const struct packed_file *file)
{
	return packed_in_fragment(file) ? 0 : (file->size + PACK_BLOCK_SIZE - 1) / PACK_BLOCK_SIZE;
}

/* packed must be permanent memory. The entry list is written to list_fd, which packed then owns. */
int pack_layer(const struct layer *layer, struct spool *spool, int list_fd,
	       struct packed_layer *packed, struct error *err);
