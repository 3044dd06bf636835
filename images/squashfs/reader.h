/*
 * Reads a squashfs that a stranger made. libsquashfs parses the directories; inodes, data blocks
 * and caching are ours. An inode is named by its reference: its place in the inode table. Failures
 * are in errno, where EIO means that the image is corrupt.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "images/squashfs/backing_file.h"
#include "images/squashfs/block_cache.h"
#include "runtime/base/error.h"

struct squashfs;	/* lasting, and shared by threads */
struct squashfs_reader; /* one for each thread */

/* Borrows fd. */
struct squashfs *squashfs_open(int fd, uint64_t offset, struct error *err);
struct squashfs *squashfs_open_file(struct backing_file *file, struct error *err);
/* Then whatever can be read from it is as berth wrote it. */
bool squashfs_has_checksums(const struct squashfs *image);
uint64_t squashfs_root(const struct squashfs *image);
uint64_t squashfs_size(const struct squashfs *image);
uint32_t squashfs_inode_count(const struct squashfs *image);

struct squashfs_reader *squashfs_reader_new(struct squashfs *image);
void squashfs_reader_free(struct squashfs_reader *reader);
DEFINE_CLEANUP(release_reader, struct squashfs_reader, squashfs_reader_free)
#define auto_reader scoped(release_reader)

/* target, if given, has room for PATH_MAX and gets a symbolic link's. Owners are left out. */
int squashfs_stat(struct squashfs_reader *reader, uint64_t reference, struct stat *status,
		  char *target);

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

/* The block's data is a struct squashfs_listing. Each name is a safe one. */
const struct block *squashfs_list(struct squashfs_reader *reader, uint64_t directory);
int squashfs_find(struct squashfs_reader *reader, uint64_t directory, const char *name,
		  uint64_t *inode);

/* From the root, following no link. */
int squashfs_find_path(struct squashfs_reader *reader, const char *path, uint64_t *inode);

/* Part of a file, valid until block is released. In a hole both pointers are NULL. */
struct squashfs_piece {
	const struct block *block;
	const char *data;
	size_t size; /* 0 at the end */
};

/* From offset to the end of the block that holds it. */
int squashfs_read(struct squashfs_reader *reader, uint64_t file, uint64_t offset,
		  struct squashfs_piece *piece);
