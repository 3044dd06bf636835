/* Reads the blocks of the files in a squashfs. */
#include <sqfs/block.h>

#include "images/squashfs/codec.h"
#include "images/squashfs/reader.h"
#include "images/squashfs/reader_state.h"
#include "images/squashfs/spool.h"

static int load_data(void *context, struct block *block)
{
	struct load_request *request = context;
	const struct squashfs *image = request->reader->image;
	bool compressed = SQFS_IS_BLOCK_COMPRESSED(request->size);

	request->size = SQFS_ON_DISK_BLOCK_SIZE(request->size);
	request->where -= image->first_position;
	request->packed = request->reader->packed;
	if (request->size > image->super.block_size)
		return corrupt();
	if (!compressed)
		return stored_read_block(&image->stored, request->where, request->size, block);
	/* No page checksum is needed: berth's zstd frames have checksums that decoding checks. */
	if (stored_read_unchecked(&image->stored, request->where, request->reader->packed,
				  request->size) < 0)
		return -1;
	return reader_decode(request, image->super.block_size, block);
}

static const struct block *get_block(struct squashfs_reader *reader, struct block_cache *cache,
				     struct stored_block stored)
{
	struct load_request request = { reader_of_part(reader, stored.where >> PART_SHIFT),
					stored.where, stored.size_and_flag, NULL };

	return block_get(cache, (struct block_key){ stored.where, stored.size_and_flag }, load_data,
			 &request);
}

const struct block *squashfs_get_block(struct squashfs_reader *reader, struct stored_block stored)
{
	return get_block(reader, reader->image->data, stored);
}

struct extent squashfs_block_extent(struct stored_block stored)
{
	return (struct extent){ stored.where, SQFS_ON_DISK_BLOCK_SIZE(stored.size_and_flag) };
}

static struct stored_block part_at(uint64_t where, size_t size)
{
	return (struct stored_block){ where, (uint32_t)size | STORED_AS_IS };
}

/*
 * Returns where the piece's own bytes are stored, or 0 if its whole block should be read. That is
 * so if the block is compressed, and on a file server, where it saves the requests for other files.
 */
static uint64_t position_of_piece(struct squashfs_reader *reader,
				  const struct squashfs_piece *piece)
{
	const struct stored *stored = &reader->image->stored;
	struct extent block = squashfs_block_extent(piece->stored);
	size_t offset = 0, size = block.size;

	if (size > reader->image->super.block_size || piece->within + piece->size > size ||
	    piece->size > size / 2 || !backing_file_has_copy(stored->file))
		return 0;
	if (SQFS_IS_BLOCK_COMPRESSED(piece->stored.size_and_flag)) {
		/* Without the frame's checksum, only the pages' checksums cover the piece. */
		auto_block const struct block *head =
			stored->table
				? squashfs_get_block(reader, part_at(block.start, CODEC_HEAD_BYTES))
				: NULL;

		if (!head ||
		    !(offset = codec_find_raw_data(reader->codec,
						   (const uint8_t *)head->data +
							   stored_margin(stored, block.start),
						   block.size, &size)))
			return 0;
	}
	return piece->within + piece->size > size ? 0 : block.start + offset + piece->within;
}

int squashfs_read(struct squashfs_reader *reader, uint64_t file, uint64_t offset,
		  struct squashfs_piece *piece)
{
	reader = reader_of_inode(reader, file);
	if (squashfs_locate(reader, file, offset, piece) < 0)
		return -1;
	if (SQFS_IS_SPARSE_BLOCK(piece->stored.size_and_flag))
		return 0;

	uint64_t part = position_of_piece(reader, piece), within = part ? 0 : piece->within;
	const struct block *block =
		part ? get_block(reader, reader->image->pieces, part_at(part, piece->size))
		     : squashfs_get_block(reader, piece->stored);

	if (!block)
		return -1;
	if (part || !SQFS_IS_BLOCK_COMPRESSED(piece->stored.size_and_flag))
		within += stored_margin(&reader->image->stored, part ? part : piece->stored.where);
	if (within + piece->size > block->size) {
		block_release(block);
		return corrupt();
	}
	piece->block = block;
	piece->data = (const char *)block->data + within;
	return 0;
}

bool squashfs_has_own_blocks(struct squashfs_reader *reader, uint64_t file)
{
	const struct squashfs *image = reader_of_inode(reader, file)->image;

	return image->stored.table && image->super.compression_id == SQFS_COMP_ZSTD &&
	       image->super.block_size == PACK_BLOCK_SIZE;
}

int squashfs_read_stored(struct squashfs_reader *reader, uint64_t file, uint64_t offset,
			 struct squashfs_piece *piece)
{
	reader = reader_of_inode(reader, file);
	if (squashfs_locate(reader, file, offset, piece) < 0)
		return -1;

	struct extent extent = squashfs_block_extent(piece->stored);

	if (!extent.size)
		return 0;
	if (piece->within || !(piece->block = get_block(reader, reader->image->pieces,
							part_at(extent.start, extent.size))))
		return corrupt();
	piece->data = (const char *)piece->block->data +
		      stored_margin(&reader->image->stored, extent.start);
	return 0;
}
