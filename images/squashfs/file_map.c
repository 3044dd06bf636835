/* Finds where the blocks of the files in a squashfs are stored. */
#include <sqfs/block.h>
#include <sys/param.h>

#include "images/layers/layer.h"
#include "images/squashfs/reader.h"
#include "images/squashfs/reader_state.h"

#define FILE_BLOCKS_MAX (LAYER_BYTES_MAX / (128 * KIB))
#define NO_FRAGMENT UINT32_MAX

/* Blocks are mapped in groups, as the whole map of a large file would not stay in the cache. */
enum { GROUP_BLOCKS = 1024 };

/* Where a group's sizes begin in the table of inodes, and where its first block is stored. */
struct group_start {
	sqfs_u64 table_block, where;
	size_t table_offset;
};

/*
 * An inode lists only its blocks' sizes. This map adds their positions, so reads need no sum. It
 * holds the blocks of the first group, and after them the start of each later group.
 */
struct file_map {
	uint64_t size;
	uint32_t fragment, fragment_offset;
	size_t count;
	struct group_start *later_groups;
	struct stored_block blocks[];
};

struct group_request {
	struct squashfs_reader *reader;
	struct group_start start;
	size_t count;
};

/* Reads the next sizes in the table of inodes, and moves where past those blocks. */
static int read_blocks(struct squashfs_reader *reader, sqfs_u64 *where, struct stored_block *blocks,
		       size_t count)
{
	uint32_t sizes[GROUP_BLOCKS];

	if (reader_read_inode_bytes(reader, sizes, count * sizeof *sizes) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		if (blocks)
			blocks[i] = (struct stored_block){
				reader->image->first_position + WITHIN_PART(*where), sizes[i]
			};
		*where += SQFS_ON_DISK_BLOCK_SIZE(sizes[i]);
	}
	return 0;
}

static int load_file_map(void *context, struct block *block)
{
	const struct load_request *request = context;
	struct squashfs_reader *reader = request->reader;
	uint32_t block_size = reader->image->super.block_size;
	struct file_map head = { 0 }, *map;
	sqfs_inode_generic_t inode;
	sqfs_u64 where;

	if (reader_read_inode(reader, request->where, &inode) < 0 ||
	    sqfs_inode_get_file_block_start(&inode, &where) != 0)
		return corrupt();
	sqfs_inode_get_file_size(&inode, &head.size);
	sqfs_inode_get_frag_location(&inode, &head.fragment, &head.fragment_offset);
	head.count =
		head.size / block_size + (head.size % block_size && head.fragment == NO_FRAGMENT);
	if (head.count > FILE_BLOCKS_MAX)
		return corrupt();

	size_t first = MIN(head.count, GROUP_BLOCKS),
	       later = howmany(head.count - first, GROUP_BLOCKS);

	block->size = sizeof *map + first * sizeof *map->blocks + later * sizeof *map->later_groups;
	block->data = map = reallocate(NULL, block->size);
	*map = head;
	map->later_groups = (void *)(map->blocks + first);
	if (read_blocks(reader, &where, map->blocks, first) < 0)
		return -1;
	for (size_t i = 0; i < later; i++) {
		struct group_start *start = &map->later_groups[i];

		start->where = where;
		sqfs_meta_reader_get_position(reader->inodes, &start->table_block,
					      &start->table_offset);
		if (i + 1 < later && read_blocks(reader, &where, NULL, GROUP_BLOCKS) < 0)
			return -1;
	}
	return 0;
}

static int load_group(void *context, struct block *block)
{
	struct group_request *request = context;
	struct group_start *start = &request->start;

	if (sqfs_meta_reader_seek(request->reader->inodes, start->table_block,
				  start->table_offset) != 0)
		return reader_reset_tables(request->reader), corrupt();
	block->size = request->count * sizeof(struct stored_block);
	block->data = reallocate(NULL, block->size);
	return read_blocks(request->reader, &start->where, block->data, request->count);
}

static int find_block(struct squashfs_reader *reader, uint64_t file, const struct file_map *map,
		      size_t index, struct stored_block *found)
{
	size_t group = index / GROUP_BLOCKS;

	if (!group)
		return *found = map->blocks[index], 0;

	struct group_request request = { reader, map->later_groups[group - 1],
					 MIN(map->count - group * GROUP_BLOCKS, GROUP_BLOCKS) };
	auto_block const struct block *held = block_get(
		reader->image->tables, (struct block_key){ file, KEY_FILE_MAP + (uint32_t)group },
		load_group, &request);

	if (!held)
		return -1;
	*found = ((const struct stored_block *)held->data)[index % GROUP_BLOCKS];
	return 0;
}

int squashfs_locate(struct squashfs_reader *reader, uint64_t file, uint64_t offset,
		    struct squashfs_piece *piece)
{
	struct load_request request = { .reader = reader_of_inode(reader, file), .where = file };
	const struct squashfs *image = request.reader->image;
	auto_block const struct block *held = block_get(
		image->tables, (struct block_key){ file, KEY_FILE_MAP }, load_file_map, &request);
	const struct file_map *map = held ? held->data : NULL;
	uint64_t index = offset / image->super.block_size,
		 within = offset % image->super.block_size;
	sqfs_fragment_t fragment;

	*piece = (struct squashfs_piece){ 0 };
	if (!map || offset >= map->size)
		return map ? 0 : -1;
	piece->size = MIN(image->super.block_size - within, map->size - offset);
	if (index < map->count) {
		if (find_block(request.reader, file, map, index, &piece->stored) < 0)
			return -1;
	} else if (index == map->count &&
		   sqfs_frag_table_lookup(image->fragments, map->fragment, &fragment) == 0 &&
		   !SQFS_IS_SPARSE_BLOCK(fragment.size)) {
		piece->stored = (struct stored_block){
			image->first_position + WITHIN_PART(fragment.start_offset), fragment.size
		};
		within += map->fragment_offset;
	} else {
		return corrupt();
	}
	piece->within = within;
	return 0;
}
