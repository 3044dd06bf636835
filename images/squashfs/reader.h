/*
 * Reads an untrusted squashfs. libsquashfs parses the directories, and this module handles inodes,
 * data blocks and caching. An inode is identified by its reference, which is its position in the
 * inode table. Failures are in errno, where EIO means that the image is corrupt.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "images/squashfs/backing_file.h"
#include "images/squashfs/block_cache.h"
#include "runtime/base/error.h"

struct squashfs;	/* permanent, and shared by threads */
struct squashfs_reader; /* one for each thread */

/* Borrows fd. */
struct squashfs *squashfs_open(int fd, uint64_t offset, struct error *err);
struct squashfs *squashfs_open_file(struct backing_file *file, struct error *err);
/* If true, reads are checksummed, so any read that succeeds returns what berth wrote. */
bool squashfs_has_checksums(const struct squashfs *image);
uint64_t squashfs_root(const struct squashfs *image);
uint64_t squashfs_size(const struct squashfs *image);
uint32_t squashfs_inode_count(const struct squashfs *image);
uint32_t squashfs_block_size(const struct squashfs *image);

/* A range of the stored bytes, counted from the start of the squashfs. */
struct extent {
	uint64_t start, size;
};

/* Returns the range that holds all but the files' contents. */
struct extent squashfs_tables_extent(const struct squashfs *image);

struct squashfs_reader *squashfs_reader_new(struct squashfs *image);
void squashfs_reader_free(struct squashfs_reader *reader);
DEFINE_CLEANUP(release_reader, struct squashfs_reader, squashfs_reader_free)
#define auto_reader scoped(release_reader)

/* target is NULL, or a buffer of PATH_MAX bytes for a link's target. The owner is not filled in. */
int squashfs_stat(struct squashfs_reader *reader, uint64_t reference, struct stat *status,
		  char *target);

/* Returns the mode that a job sees. It owns every file, as in an unpacked image. */
static inline mode_t shown_mode(mode_t stored)
{
	return stored | (S_ISDIR(stored) ? S_IRWXU : S_IRUSR);
}

struct squashfs_listing {
	size_t count;
	struct squashfs_child {
		uint64_t inode;
		uint32_t number;
		uint32_t name_offset;
		mode_t type;
	} children[];
};

static inline const char *squashfs_name(const struct squashfs_listing *listing, size_t index)
{
	return (const char *)&listing->children[listing->count] +
	       listing->children[index].name_offset;
}

/* The block's data is a struct squashfs_listing. No name is ".", ".." or holds a slash. */
const struct block *squashfs_list(struct squashfs_reader *reader, uint64_t directory);
int squashfs_find(struct squashfs_reader *reader, uint64_t directory, const char *name,
		  uint64_t *inode);

/* Looks path up from the root, without following links. */
int squashfs_find_path(struct squashfs_reader *reader, const char *path, uint64_t *inode);

/* A data block or a fragment block, as an inode or the fragment table describes it. */
struct stored_block {
	uint64_t where;
	uint32_t size_and_flag; /* 0 for a hole */
};

struct extent squashfs_block_extent(struct stored_block stored);
/* Reads and decompresses a block through the cache. stored need not describe a real block. */
const struct block *squashfs_get_block(struct squashfs_reader *reader, struct stored_block stored);

/* Part of a file, valid until block is released. For a hole, both pointers are NULL. */
struct squashfs_piece {
	const struct block *block;
	const char *data;
	size_t size; /* 0 at the end */
	struct stored_block stored;
	uint64_t within; /* where the piece starts in its block */
};

/* Works like squashfs_read, but leaves the pointers NULL and reads no data. */
int squashfs_locate(struct squashfs_reader *reader, uint64_t file, uint64_t offset,
		    struct squashfs_piece *piece);
/* Reads from offset to the end of the block that holds offset. */
int squashfs_read(struct squashfs_reader *reader, uint64_t file, uint64_t offset,
		  struct squashfs_piece *piece);
