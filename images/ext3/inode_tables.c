#include "images/ext3/inode_tables.h"

#include <string.h>

#include "runtime/base/scope.h"

/* These are the first members of struct ext2_group_desc and struct ext2_inode in e2fsprogs. */
struct group {
	uint32_t block_bitmap, inode_bitmap, inode_table;
	uint16_t free_blocks, free_inodes;
	char rest[16];
};

struct inode {
	uint16_t mode, uid;
	uint32_t size, atime, ctime, mtime, dtime;
	uint16_t gid, links;
};

enum { INODES_AT_ONCE = 512 };

static int read_from(const struct ext3 *ext3, uint64_t block, uint64_t offset, void *data,
		     size_t size)
{
	return read_all_at(ext3->fd, data, size, ext3->offset + block * ext3->block_size + offset);
}

/* Inodes are given out from the front, so the reading ends with the last one that is in use. */
static bool group_may_have_links(const struct ext3 *ext3, const struct group *group, char *table)
{
	uint32_t unseen = ext3->inodes_per_group - group->free_inodes;

	for (uint32_t i = 0; unseen && i < ext3->inodes_per_group; i++) {
		struct inode inode;

		if (i % INODES_AT_ONCE == 0 &&
		    read_from(ext3, group->inode_table, (uint64_t)i * ext3->inode_size, table,
			      (size_t)INODES_AT_ONCE * ext3->inode_size) < 0)
			return true;
		memcpy(&inode, table + (size_t)(i % INODES_AT_ONCE) * ext3->inode_size,
		       sizeof inode);
		if (S_ISREG(inode.mode) && inode.links > 1)
			return true;
		unseen -= inode.links > 0;
	}
	return false;
}

bool ext3_may_have_hard_links(const struct ext3 *ext3)
{
	if (!ext3->has_plain_groups)
		return true;

	auto_free char *table = allocate((size_t)INODES_AT_ONCE * ext3->inode_size);
	/* The descriptors start in the block after the superblock's. */
	uint64_t descriptors = EXT3_SUPERBLOCK_OFFSET / ext3->block_size + 1;

	for (uint64_t i = 0; i < ext3->inodes / ext3->inodes_per_group; i++) {
		struct group group;

		if (read_from(ext3, descriptors, i * sizeof group, &group, sizeof group) < 0 ||
		    group_may_have_links(ext3, &group, table))
			return true;
	}
	return false;
}
