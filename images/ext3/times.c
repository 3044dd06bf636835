#include "images/ext3/times.h"

#include <stddef.h>

/* The start of struct ext2_inode_large in e2fsprogs. */
struct inode {
	uint32_t before[4], written, after[27];
	uint16_t extra_size, checksum;
	uint32_t changed_extra, written_extra, read_extra;
};

enum { EPOCH_BITS = 2, NANOSECONDS_MAX = 999999999 };

static long nanoseconds(uint32_t extra)
{
	return extra >> EPOCH_BITS > NANOSECONDS_MAX ? 0 : extra >> EPOCH_BITS;
}

int ext3_complete_times(const struct ext3 *ext3, struct stat *status)
{
	struct inode inode;
	uint64_t place;
	uint32_t size;

	if (ext3_find_inode(ext3, (uint32_t)status->st_ino, &place, &size) < 0)
		return -1;
	if (size < sizeof inode)
		return 0;
	if (read_all_at(ext3->fd, &inode, sizeof inode, place) < 0)
		return -1;
	if (inode.written != (uint32_t)status->st_mtime ||
	    inode.extra_size < sizeof inode - offsetof(struct inode, extra_size))
		return 0;
	status->st_ctim.tv_nsec = nanoseconds(inode.changed_extra);
	status->st_mtim.tv_nsec = nanoseconds(inode.written_extra);
	status->st_atim.tv_nsec = nanoseconds(inode.read_extra);
	return 0;
}
