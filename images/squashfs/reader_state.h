/*
 * What the files that implement reader.h share: reader.c opens an image, and inode_reader.c,
 * directory_reader.c, file_map.c and file_reader.c read what is in it. Failures are reported in
 * errno.
 */
#pragma once

#include <sqfs/compressor.h>
#include <sqfs/frag_table.h>
#include <sqfs/id_table.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/meta_reader.h>

#include "images/squashfs/block_cache.h"
#include "images/squashfs/stored.h"

/* The variants of the keys in the table cache. A file's later groups follow KEY_FILE_MAP. */
enum { KEY_METADATA, KEY_LISTING, KEY_FILE_MAP };

struct squashfs {
	struct stored stored;
	sqfs_super_t super;
	sqfs_frag_table_t *fragments;
	sqfs_id_table_t *ids;	   /* of another tool's squashfs */
	struct owner_ids *own_ids; /* or NULL */
	/* An image's parts share these. The cache of pieces keeps none, as the kernel does that. */
	struct block_cache *data, *tables, *pieces;
	struct squashfs **parts; /* the lowest comes first, and this one last */
	size_t index;
	uint64_t first_reference, first_position;
};

/* The reader is libsquashfs's file and compressor, which lets it add the offset and a cache. */
struct squashfs_reader {
	sqfs_file_t file;
	sqfs_compressor_t compressor;
	struct squashfs *image;
	struct codec *codec;
	sqfs_meta_reader_t *inodes, *directories;
	/* The position of the block that libsquashfs is decompressing. */
	uint64_t last_read;
	uint8_t *packed;		/* a buffer for one compressed block */
	struct squashfs_reader **lower; /* for each lower part, once it has been needed */
};

/* The argument of the cache's load functions. */
struct load_request {
	struct squashfs_reader *reader;
	uint64_t where;
	uint32_t size;
	const void *packed;
};

static inline int corrupt(void)
{
	return errno = EIO, -1;
}

struct squashfs_reader *reader_of_part(struct squashfs_reader *top, size_t index);
struct squashfs_reader *reader_of_inode(struct squashfs_reader *top, uint64_t reference);
/* Call this after a table could not be read. */
void reader_reset_tables(struct squashfs_reader *reader);
/* Decompresses the request's bytes into a new block of up to room bytes. */
int reader_decode(const struct load_request *request, size_t room, struct block *block);

/* Reads the fixed-size part of an inode. reader_read_inode_bytes() then reads what follows it. */
int reader_read_inode(struct squashfs_reader *reader, uint64_t reference,
		      sqfs_inode_generic_t *inode);
int reader_read_inode_bytes(struct squashfs_reader *reader, void *data, size_t size);
/* Returns the S_IFMT bits for one of the format's types of inode. */
mode_t reader_inode_type(unsigned type);
