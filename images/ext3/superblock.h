/* Finds the ext3 file system in an overlay file or a SIF, and reads its state. */
#pragma once

#include "runtime/base/file.h"

enum { EXT3_SUPERBLOCK_OFFSET = 1024, EXT3_SUPERBLOCK_SIZE = 1024 };

struct ext3 {
	int fd;		       /* borrowed */
	uint64_t offset, size; /* of the file system within the file */
	uint32_t block_size, inode_size;
	uint64_t free_bytes, inodes, free_inodes;
	bool is_clean;
	bool is_ext4;
	unsigned char superblock[EXT3_SUPERBLOCK_SIZE];
};

int ext3_read(int fd, struct ext3 *ext3, struct error *err);
/* Gives the inode's place in the file. Failure is in errno. */
int ext3_find_inode(const struct ext3 *ext3, uint32_t inode, uint64_t *place);
/* Returns the size of the largest file that it can hold. */
uint64_t ext3_file_size_max(const struct ext3 *ext3);
/* Returns the file's name as e2fsck takes it, quoted for a shell. */
const char *ext3_shell_name(const struct ext3 *ext3, const char *path);
/* Fails, with the cure, unless the file system was unmounted properly and has no known errors. */
int ext3_check_clean(const struct ext3 *ext3, const char *path, struct error *err);
/* Marks the file system as in need of a check. Failure is in errno. */
int ext3_mark_dirty(const struct ext3 *ext3);
