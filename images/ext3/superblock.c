#include "images/ext3/superblock.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "images/sif/format.h"
#include "images/sif/read.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

/* The offsets and flags of struct ext2_super_block in e2fsprogs. Its fields are little-endian. */
enum {
	AT_INODES = 0,
	AT_BLOCKS = 4,
	AT_FREE_BLOCKS = 12,
	AT_FREE_INODES = 16,
	AT_FIRST_DATA_BLOCK = 20,
	AT_LOG_BLOCK_SIZE = 24,
	AT_BLOCKS_PER_GROUP = 32,
	AT_INODES_PER_GROUP = 40,
	AT_MAGIC = 56,
	AT_STATE = 58,
	AT_INODE_SIZE = 88,
	AT_INCOMPAT = 96,
	AT_RO_COMPAT = 100,
	AT_DESCRIPTOR_SIZE = 254,
	AT_FIRST_META_GROUP = 260,
};
enum { MAGIC = 0xef53, STATE_VALID = 1, STATE_ERRORS = 2, LOG_BLOCK_SIZE_MAX = 6 };
enum { INCOMPAT_RECOVER = 4, INCOMPAT_OF_EXT3 = 0x16, RO_COMPAT_OF_EXT3 = 7 };
enum { INCOMPAT_META_GROUPS = 0x10, INCOMPAT_64_BIT = 0x80, RO_COMPAT_SPARSE_SUPER = 1 };
/* These are of struct ext2_group_desc. */
enum { DESCRIPTOR_SIZE = 32, AT_INODE_TABLE = 8 };

static uint32_t field(const struct ext3 *ext3, size_t at, size_t size)
{
	uint32_t value = 0;

	memcpy(&value, ext3->superblock + at, size);
	return value;
}

static int locate(int fd, struct ext3 *ext3, struct error *err)
{
	struct sif_header header = { 0 };
	struct stat status;
	struct sif sif;

	if (fstat(fd, &status) < 0 || pread(fd, &header, sizeof header, 0) < 0)
		return fail_errno(err, "read it");
	if (memcmp(header.magic, SIF_MAGIC, sizeof SIF_MAGIC) != 0) {
		/* Singularity 2 put a launch line before the file system. */
		uint64_t offset =
			after(header.launch, SIF_LAUNCH_LINE) ? strlen(SIF_LAUNCH_LINE) : 0;

		*ext3 = (struct ext3){ fd, offset, .size = (uint64_t)status.st_size - offset };
		return 0;
	}
	if (sif_read(fd, &sif, err) < 0)
		return -1;
	*ext3 = (struct ext3){ fd, sif.overlay_offset, .size = sif.overlay_size };
	return ext3->size ? 0
			  : fail(err, "this SIF has no overlay; add one with berth overlay create");
}

int ext3_read(int fd, struct ext3 *ext3, struct error *err)
{
	if (locate(fd, ext3, err) < 0)
		return -1;
	if (read_all_at(fd, ext3->superblock, sizeof ext3->superblock,
			ext3->offset + EXT3_SUPERBLOCK_OFFSET) < 0 &&
	    errno != ENODATA)
		return fail_errno(err, "read it");
	if (field(ext3, AT_MAGIC, 2) != MAGIC ||
	    field(ext3, AT_LOG_BLOCK_SIZE, 4) > LOG_BLOCK_SIZE_MAX)
		return fail(err,
			    "it holds no ext3 file system; make one with berth overlay create");

	uint32_t incompat = field(ext3, AT_INCOMPAT, 4);

	ext3->block_size = 1024U << field(ext3, AT_LOG_BLOCK_SIZE, 4);

	uint64_t size = (uint64_t)field(ext3, AT_BLOCKS, 4) * ext3->block_size;

	if (size > ext3->size || size < EXT3_SUPERBLOCK_OFFSET + EXT3_SUPERBLOCK_SIZE)
		return fail(err, "it is truncated; copy it again");
	ext3->size = size;
	ext3->inode_size = field(ext3, AT_INODE_SIZE, 2);
	ext3->free_bytes = (uint64_t)field(ext3, AT_FREE_BLOCKS, 4) * ext3->block_size;
	ext3->inodes = field(ext3, AT_INODES, 4);
	ext3->free_inodes = field(ext3, AT_FREE_INODES, 4);
	ext3->is_clean = (field(ext3, AT_STATE, 2) & (STATE_VALID | STATE_ERRORS)) == STATE_VALID &&
			 !(incompat & INCOMPAT_RECOVER);
	ext3->is_ext4 = (incompat | INCOMPAT_OF_EXT3) != INCOMPAT_OF_EXT3 ||
			(field(ext3, AT_RO_COMPAT, 4) | RO_COMPAT_OF_EXT3) != RO_COMPAT_OF_EXT3;
	return 0;
}

/* The descriptors follow the superblock, unless resize2fs has made the file huge. */
static uint64_t find_descriptor(const struct ext3 *ext3, uint32_t group)
{
	uint32_t incompat = field(ext3, AT_INCOMPAT, 4);
	uint32_t size =
		incompat & INCOMPAT_64_BIT ? field(ext3, AT_DESCRIPTOR_SIZE, 2) : DESCRIPTOR_SIZE;
	uint64_t at = (uint64_t)group * size, index = at / ext3->block_size, block = index + 1;

	/* Such a block starts its first group. A sparse superblock has no copy in an even group. */
	if ((incompat & INCOMPAT_META_GROUPS) && index &&
	    index >= field(ext3, AT_FIRST_META_GROUP, 4))
		block = index * (ext3->block_size / size) * field(ext3, AT_BLOCKS_PER_GROUP, 4) +
			!(field(ext3, AT_RO_COMPAT, 4) & RO_COMPAT_SPARSE_SUPER);
	return (field(ext3, AT_FIRST_DATA_BLOCK, 4) + block) * ext3->block_size +
	       at % ext3->block_size;
}

int ext3_find_inode(const struct ext3 *ext3, uint32_t inode, uint64_t *place)
{
	uint32_t per_group = field(ext3, AT_INODES_PER_GROUP, 4), table;

	if (!per_group)
		return errno = EUCLEAN, -1;
	if (read_all_at(ext3->fd, &table, sizeof table,
			ext3->offset + find_descriptor(ext3, (inode - 1) / per_group) +
				AT_INODE_TABLE) < 0)
		return -1;
	*place = ext3->offset + (uint64_t)table * ext3->block_size +
		 (uint64_t)((inode - 1) % per_group) * ext3->inode_size;
	return 0;
}

uint64_t ext3_file_size_max(const struct ext3 *ext3)
{
	/* Three levels of blocks list a file's blocks, and Linux counts its sectors in 32 bits. */
	uint64_t per_block = ext3->block_size / sizeof(uint32_t);

	return MIN(per_block * per_block * per_block * ext3->block_size, 2000 * GIB);
}

const char *ext3_shell_name(const struct ext3 *ext3, const char *path)
{
	return text_shell_word(ext3->offset ? format("%s?offset=%ju", path, (uintmax_t)ext3->offset)
					    : path);
}

int ext3_check_clean(const struct ext3 *ext3, const char *path, struct error *err)
{
	if (ext3->is_clean)
		return 0;
	return fail(err,
		    "it is dirty: a program that wrote to it was killed, or has it mounted on "
		    "another node; once no job uses it, repair it with e2fsck -f %s",
		    ext3_shell_name(ext3, path));
}

int ext3_mark_dirty(const struct ext3 *ext3)
{
	return write_all_at(ext3->fd, &(uint16_t){ 0 }, sizeof(uint16_t),
			    ext3->offset + EXT3_SUPERBLOCK_OFFSET + AT_STATE);
}
