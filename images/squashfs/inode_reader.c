/* Reads the inodes of a squashfs. */
#include <limits.h>
#include <sys/param.h>

#include "images/squashfs/owner_ids.h"
#include "images/squashfs/reader.h"
#include "images/squashfs/reader_state.h"

static const struct {
	mode_t mode;
	size_t size;
} inode_types[] = {
	[SQFS_INODE_DIR] = { S_IFDIR, sizeof(sqfs_inode_dir_t) },
	[SQFS_INODE_FILE] = { S_IFREG, sizeof(sqfs_inode_file_t) },
	[SQFS_INODE_SLINK] = { S_IFLNK, sizeof(sqfs_inode_slink_t) },
	[SQFS_INODE_BDEV] = { S_IFBLK, sizeof(sqfs_inode_dev_t) },
	[SQFS_INODE_CDEV] = { S_IFCHR, sizeof(sqfs_inode_dev_t) },
	[SQFS_INODE_FIFO] = { S_IFIFO, sizeof(sqfs_inode_ipc_t) },
	[SQFS_INODE_SOCKET] = { S_IFSOCK, sizeof(sqfs_inode_ipc_t) },
	[SQFS_INODE_EXT_DIR] = { S_IFDIR, sizeof(sqfs_inode_dir_ext_t) },
	[SQFS_INODE_EXT_FILE] = { S_IFREG, sizeof(sqfs_inode_file_ext_t) },
	[SQFS_INODE_EXT_SLINK] = { S_IFLNK, sizeof(sqfs_inode_slink_t) },
	[SQFS_INODE_EXT_BDEV] = { S_IFBLK, sizeof(sqfs_inode_dev_t) },
	[SQFS_INODE_EXT_CDEV] = { S_IFCHR, sizeof(sqfs_inode_dev_t) },
	[SQFS_INODE_EXT_FIFO] = { S_IFIFO, sizeof(sqfs_inode_ipc_t) },
	[SQFS_INODE_EXT_SOCKET] = { S_IFSOCK, sizeof(sqfs_inode_ipc_t) },
};

mode_t reader_inode_type(unsigned type)
{
	return inode_types[type % COUNT(inode_types)].mode;
}

int reader_read_inode_bytes(struct squashfs_reader *reader, void *data, size_t size)
{
	if (sqfs_meta_reader_read(reader->inodes, data, size) == 0)
		return 0;
	reader_reset_tables(reader);
	return corrupt();
}

/*
 * Reads only the fixed-size part of an inode, which a link's target or a file's block list follows.
 * libsquashfs's function would allocate whatever size the inode claims for that rest. The format
 * and the host are both little-endian.
 */
int reader_read_inode(struct squashfs_reader *reader, uint64_t reference,
		      sqfs_inode_generic_t *inode)
{
	sqfs_inode_t *base = &inode->base;

	if (reference >> 48 ||
	    sqfs_meta_reader_seek(reader->inodes,
				  reader->image->super.inode_table_start +
					  ((reference - reader->image->first_reference) >> 16),
				  reference & 0xffff) != 0)
		return reader_reset_tables(reader), corrupt();
	if (reader_read_inode_bytes(reader, base, sizeof *base) < 0 || !base->type ||
	    base->type >= COUNT(inode_types))
		return corrupt();
	base->mode = (sqfs_u16)((base->mode & ALLPERMS) | inode_types[base->type].mode);
	return reader_read_inode_bytes(reader, &inode->data, inode_types[base->type].size);
}

static uint32_t id_at(const struct squashfs *image, uint16_t index)
{
	uint32_t id = 0;

	if (image->own_ids)
		return index < image->own_ids->count ? image->own_ids->ids[index] : 0;
	sqfs_id_table_index_to_id(image->ids, index, &id);
	return id;
}

static uint32_t link_count(const sqfs_inode_generic_t *inode)
{
	switch (inode->base.type) {
	case SQFS_INODE_FILE:
		return 1;
	case SQFS_INODE_EXT_FILE:
		return inode->data.file_ext.nlink;
	case SQFS_INODE_DIR:
		return inode->data.dir.nlink;
	default: /* nlink is the first field of all other types */
		return inode->data.ipc.nlink;
	}
}

int squashfs_stat(struct squashfs_reader *reader, uint64_t reference, struct stat *status,
		  char *target)
{
	sqfs_inode_generic_t inode;
	sqfs_u64 size = 0;

	reader = reader_of_inode(reader, reference);
	if (reader_read_inode(reader, reference, &inode) < 0)
		return -1;

	bool is_link = S_ISLNK(inode.base.mode);

	if (S_ISREG(inode.base.mode))
		sqfs_inode_get_file_size(&inode, &size);
	if (is_link)
		size = inode.data.slink.target_size;
	if (size > (is_link ? PATH_MAX - 1 : INT64_MAX / 2) ||
	    (target && is_link && reader_read_inode_bytes(reader, target, size) < 0))
		return corrupt();
	if (target)
		target[is_link ? size : 0] = 0;

	struct timespec time = { .tv_sec = inode.base.mod_time };
	bool is_device = S_ISCHR(inode.base.mode) || S_ISBLK(inode.base.mode);

	*status = (struct stat){ .st_ino = inode.base.inode_number,
				 .st_mode = inode.base.mode,
				 .st_nlink = MAX(link_count(&inode), 1),
				 .st_uid = id_at(reader->image, inode.base.uid_idx),
				 .st_gid = id_at(reader->image, inode.base.gid_idx),
				 .st_rdev = is_device ? inode.data.dev.devno : 0,
				 .st_size = (off_t)size,
				 .st_blocks = (blkcnt_t)howmany(size, 512),
				 .st_blksize = (blksize_t)reader->image->super.block_size,
				 .st_atim = time,
				 .st_mtim = time,
				 .st_ctim = time };
	return 0;
}
