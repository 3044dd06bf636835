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
#include "images/squashfs/delta_header.h"
#include "runtime/base/error.h"
#include "runtime/base/owner.h"

struct squashfs;	/* permanent, and shared by threads */
struct squashfs_reader; /* one for each thread */

/*
 * These are the two steps in which parts.h opens each part. A part shares the caches of upper, and
 * lower must have had both steps. Either may be NULL.
 */
struct squashfs *squashfs_open_part(struct backing_file *file, const struct squashfs *upper,
				    struct error *err);
int squashfs_read_tables(struct squashfs *image, struct squashfs *lower, struct error *err);

/* Returns NULL unless the image is a delta. */
const struct delta_header *squashfs_delta_header(const struct squashfs *image);
/* Returns what the writer of a delta on this image needs, except for the image's name. */
struct delta_base squashfs_as_base(const struct squashfs *image);
size_t squashfs_part_count(const struct squashfs *image);
/* Returns the image as it was when the part with this index was its top. The lowest part is 0. */
struct squashfs *squashfs_part(const struct squashfs *image, size_t index);
/* Returns the file of the top part. */
struct backing_file *squashfs_file(const struct squashfs *image);

/* If true, reads are checksummed, so any read that succeeds returns what berth wrote. */
bool squashfs_has_checksums(const struct squashfs *image);
uint64_t squashfs_root(const struct squashfs *image);
uint64_t squashfs_size(const struct squashfs *image);
uint32_t squashfs_inode_count(const struct squashfs *image);
uint32_t squashfs_block_size(const struct squashfs *image);

/* A position holds a part's index in its high bits, and below that counts from its squashfs. */
#define PART_SHIFT 48
#define WITHIN_PART(position) ((position) & ((1ULL << PART_SHIFT) - 1))

/* A range of the stored bytes. */
struct extent {
	uint64_t start, size;
};

/* Returns the range of the top part that holds all but the files' contents. */
struct extent squashfs_tables_extent(const struct squashfs *image);

struct squashfs_reader *squashfs_reader_new(struct squashfs *image);
void squashfs_reader_free(struct squashfs_reader *reader);
DEFINE_CLEANUP(release_reader, struct squashfs_reader, squashfs_reader_free)
#define auto_reader scoped(release_reader)

/* target is NULL, or a buffer of PATH_MAX bytes for a link's target. */
int squashfs_stat(struct squashfs_reader *reader, uint64_t reference, struct stat *status,
		  char *target);

static inline struct owner squashfs_owner(const struct stat *status)
{
	bool is_device = S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode);

	return (struct owner){ status->st_uid, status->st_gid,
			       is_device ? status->st_mode & S_IFMT : 0,
			       (uint32_t)status->st_rdev };
}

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
int squashfs_names(struct squashfs_reader *reader, uint64_t directory, struct words *names);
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
/* Returns whether berth wrote the file's blocks, so that they can go into another squashfs. */
bool squashfs_has_own_blocks(struct squashfs_reader *reader, uint64_t file);
/* Works like squashfs_read at the start of a block, but data is the block as it is stored. */
int squashfs_read_stored(struct squashfs_reader *reader, uint64_t file, uint64_t offset,
			 struct squashfs_piece *piece);
