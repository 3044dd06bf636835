#include "images/squashfs/reader.h"

#include <sqfs/block.h>
#include <sqfs/error.h>
#include <string.h>
#include <sys/param.h>

#include "images/layers/layer.h"
#include "images/squashfs/codec.h"
#include "images/squashfs/owner_ids.h"
#include "images/squashfs/reader_state.h"

/* The kernel caches what it has read, so this cache mostly serves fragments and partial blocks. */
#define DATA_CACHE_BYTES (24 * MIB)
#define TABLE_CACHE_BYTES (16 * MIB)

static int file_read_at(sqfs_file_t *file, sqfs_u64 where, void *data, size_t size)
{
	struct squashfs_reader *reader = (struct squashfs_reader *)file;

	reader->last_read = reader->image->first_position + where;
	return stored_read_small(&reader->image->stored, where, data, size) < 0 ? SQFS_ERROR_IO : 0;
}

int reader_decode(const struct load_request *request, size_t room, struct block *block)
{
	block->data = reallocate(NULL, room);

	ssize_t size = codec_decode(request->reader->codec, request->packed, request->size,
				    block->data, room);

	block->size = size < 0 ? 0 : (size_t)size;
	if (block->size < room / 2)
		block->data = reallocate(block->data, block->size);
	return size <= 0 ? corrupt() : 0;
}

static int load_metadata(void *request, struct block *block)
{
	return reader_decode(request, SQFS_META_BLOCK_SIZE, block);
}

static sqfs_s32 decode_metadata(sqfs_compressor_t *compressor, const sqfs_u8 *packed, sqfs_u32 size,
				sqfs_u8 *output, sqfs_u32 room)
{
	struct squashfs_reader *reader =
		(void *)((char *)compressor - offsetof(struct squashfs_reader, compressor));
	struct load_request request = { .reader = reader, .size = size, .packed = packed };
	auto_block const struct block *block = block_get(
		reader->image->tables, (struct block_key){ reader->last_read, KEY_METADATA },
		load_metadata, &request);

	if (!block || block->size > room)
		return SQFS_ERROR_CORRUPTED;
	memcpy(output, block->data, block->size);
	return (sqfs_s32)block->size;
}

/*
 * Also needed after a failure: libsquashfs keeps a bad block's bytes cached under the position of
 * the previous block.
 */
void reader_reset_tables(struct squashfs_reader *reader)
{
	const sqfs_super_t *super = &reader->image->super;

	sqfs_destroy(reader->inodes);
	sqfs_destroy(reader->directories);
	reader->inodes =
		sqfs_meta_reader_create(&reader->file, &reader->compressor,
					super->inode_table_start, super->directory_table_start);
	reader->directories =
		sqfs_meta_reader_create(&reader->file, &reader->compressor,
					super->directory_table_start, super->bytes_used);
}

struct squashfs_reader *squashfs_reader_new(struct squashfs *image)
{
	const sqfs_super_t *super = &image->super;
	struct squashfs_reader *reader = allocate(sizeof *reader);

	*reader = (struct squashfs_reader){
		.file.read_at = file_read_at,
		.compressor.do_block = decode_metadata,
		.image = image,
		.codec = codec_new(super),
		.packed = reallocate(NULL, super->block_size),
	};
	reader_reset_tables(reader);
	return reader;
}

void squashfs_reader_free(struct squashfs_reader *reader)
{
	for (size_t i = 0; reader->lower && i < reader->image->index; i++)
		release_reader(&reader->lower[i]);
	free(reader->lower);
	if (reader->codec)
		codec_free(reader->codec);
	sqfs_destroy(reader->inodes);
	sqfs_destroy(reader->directories);
	free(reader->packed);
	free(reader);
}

struct squashfs_reader *reader_of_part(struct squashfs_reader *top, size_t index)
{
	if (index >= top->image->index)
		return top;
	if (!top->lower)
		top->lower = allocate(top->image->index * sizeof(struct squashfs_reader *));
	if (!top->lower[index])
		top->lower[index] = squashfs_reader_new(top->image->parts[index]);
	return top->lower[index];
}

struct squashfs_reader *reader_of_inode(struct squashfs_reader *top, uint64_t reference)
{
	size_t index = top->image->index;

	while (reference < top->image->parts[index]->first_reference)
		index--;
	return reader_of_part(top, index);
}

static int read_super(struct squashfs *image, struct error *err)
{
	struct squashfs_reader bare = { .file.read_at = file_read_at, .image = image };

	uint64_t available = image->stored.size = backing_file_size(image->stored.file);
	int result = sqfs_super_read(&image->super, &bare.file);

	if ((errno = backing_file_failure(image->stored.file)))
		return fail_errno(err, "read it");
	if (result == SFQS_ERROR_SUPER_VERSION)
		return fail(err,
			    "its squashfs is not of version 4.0; convert it with unsquashfs and "
			    "mksquashfs");
	if (result == SQFS_ERROR_IO || (result == 0 && image->super.bytes_used > available))
		return fail(err, "it is truncated; copy or pull it again");
	if (result != 0 || image->super.fragment_entry_count > image->super.bytes_used ||
	    image->super.fragment_entry_count > LAYER_ENTRIES_MAX)
		return fail(err, "its squashfs header is corrupt; copy or pull it again");
	image->stored.size = image->super.bytes_used;
	return stored_find_checksums(&image->stored, err);
}

struct squashfs *squashfs_open_part(struct backing_file *file, const struct squashfs *upper,
				    struct error *err)
{
	struct squashfs *image = allocate_permanent(sizeof *image);

	*image = (struct squashfs){
		.stored.file = file,
		.fragments = sqfs_frag_table_create(0),
		.ids = sqfs_id_table_create(0),
		.data = upper ? upper->data : block_cache_new(DATA_CACHE_BYTES),
		.pieces = upper ? upper->pieces : block_cache_new(0),
		.tables = upper ? upper->tables : block_cache_new(TABLE_CACHE_BYTES),
	};
	return read_super(image, err) < 0 ? NULL : image;
}

struct delta_base squashfs_as_base(const struct squashfs *image)
{
	const sqfs_super_t *super = &image->super;

	return (struct delta_base){
		.header = { .lower_offset = backing_file_offset(image->stored.file),
			    .lower_fingerprint = backing_file_fingerprint(image->stored.file) },
		.first_reference =
			image->first_reference +
			((super->directory_table_start - super->inode_table_start) << 16),
		.inode_count = super->inode_count,
	};
}

static int read_ids(struct squashfs *image, struct squashfs_reader *reader)
{
	const sqfs_super_t *super = &image->super;
	size_t size = super->id_count * sizeof(uint32_t);

	/* Another tool's image has always opened without its ids, so they may be damaged. */
	if (!image->stored.table) {
		sqfs_id_table_read(image->ids, &reader->file, super, &reader->compressor);
		return 0;
	}
	if (super->id_count < 2 || super->id_count > OWNER_IDS_MAX)
		return 0;
	image->own_ids = allocate_permanent(sizeof *image->own_ids);
	image->own_ids->count = super->id_count;
	return stored_read_small(&image->stored, super->inode_table_start - size,
				 image->own_ids->ids, size);
}

int squashfs_read_tables(struct squashfs *image, struct squashfs *lower, struct error *err)
{
	struct stat root;

	image->index = lower ? lower->index + 1 : 0;
	image->first_reference = lower ? squashfs_as_base(lower).first_reference : 0;
	image->first_position = (uint64_t)image->index << PART_SHIFT;
	image->parts = allocate_permanent((image->index + 1) * sizeof(struct squashfs *));
	for (size_t i = 0; i <= image->index; i++)
		image->parts[i] = lower && i < image->index ? lower->parts[i] : image;

	auto_reader struct squashfs_reader *reader = squashfs_reader_new(image);

	if (!reader->codec)
		return fail(err,
			    "it is compressed with %s, which this libsquashfs was built without",
			    sqfs_compressor_name_from_id(image->super.compression_id));
	if (read_ids(image, reader) < 0 ||
	    sqfs_frag_table_read(image->fragments, &reader->file, &image->super,
				 &reader->compressor) != 0 ||
	    squashfs_stat(reader, squashfs_root(image), &root, NULL) < 0 || !S_ISDIR(root.st_mode))
		return fail(err, "its squashfs tables are corrupt; copy or pull it again");
	return 0;
}

const struct delta_header *squashfs_delta_header(const struct squashfs *image)
{
	return image->stored.is_delta ? &image->stored.delta : NULL;
}

size_t squashfs_part_count(const struct squashfs *image)
{
	return image->index + 1;
}

struct squashfs *squashfs_part(const struct squashfs *image, size_t index)
{
	return image->parts[index];
}

struct backing_file *squashfs_file(const struct squashfs *image)
{
	return image->stored.file;
}

bool squashfs_has_checksums(const struct squashfs *image)
{
	return image->stored.table;
}

uint64_t squashfs_root(const struct squashfs *image)
{
	return image->super.root_inode_ref;
}

uint64_t squashfs_size(const struct squashfs *image)
{
	uint64_t size = 0;

	for (size_t i = 0; i <= image->index; i++)
		size += image->parts[i]->super.bytes_used;
	return size;
}

uint32_t squashfs_block_size(const struct squashfs *image)
{
	return MAX(image->super.block_size, image->parts[0]->super.block_size);
}

struct extent squashfs_tables_extent(const struct squashfs *image)
{
	uint64_t start = MIN(image->super.inode_table_start, image->super.bytes_used);

	return (struct extent){ image->first_position + start, stored_end(&image->stored) - start };
}

uint32_t squashfs_inode_count(const struct squashfs *image)
{
	return image->super.inode_count;
}
