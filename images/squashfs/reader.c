#include "images/squashfs/reader.h"

#include <limits.h>
#include <sqfs/block.h>
#include <sqfs/compressor.h>
#include <sqfs/dir.h>
#include <sqfs/error.h>
#include <sqfs/frag_table.h>
#include <sqfs/id_table.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/meta_reader.h>
#include <sys/param.h>

#include "images/layers/layer.h"
#include "images/squashfs/codec.h"
#include "images/squashfs/owner_ids.h"
#include "images/squashfs/spool.h"
#include "images/squashfs/stored.h"
#include "runtime/base/text.h"

/* The kernel caches what it has read, so this cache mostly serves fragments and partial blocks. */
#define DATA_CACHE_BYTES (24 * MIB)
#define TABLE_CACHE_BYTES (16 * MIB)

#define FILE_BLOCKS_MAX (LAYER_BYTES_MAX / (128 * KIB))
#define NO_FRAGMENT UINT32_MAX

/* The variants of the keys in the table cache. */
enum { KEY_METADATA, KEY_LISTING, KEY_FILE_MAP };

struct squashfs {
	struct stored stored;
	sqfs_super_t super;
	sqfs_frag_table_t *fragments;
	sqfs_id_table_t *ids;	   /* of another tool's squashfs */
	struct owner_ids *own_ids; /* or NULL */
	/* An image's parts share these. The cache of pieces keeps none, as the kernel does that. */
	struct block_cache *data, *tables, *pieces;
	struct squashfs **parts; /* the lowest comes first, and this one last */
	size_t index;
	uint64_t first_reference, first_position;
};

/* The reader is libsquashfs's file and compressor, which lets it add the offset and a cache. */
struct squashfs_reader {
	sqfs_file_t file;
	sqfs_compressor_t compressor;
	struct squashfs *image;
	struct codec *codec;
	sqfs_meta_reader_t *inodes, *directories;
	/* The position of the block that libsquashfs is decompressing. */
	uint64_t last_read;
	uint8_t *packed;		/* a buffer for one compressed block */
	struct squashfs_reader **lower; /* for each lower part, once it has been needed */
};

/* The argument of the cache's load functions. */
struct load_request {
	struct squashfs_reader *reader;
	uint64_t where;
	uint32_t size;
	const void *packed;
};

static int corrupt(void)
{
	return errno = EIO, -1;
}

static int file_read_at(sqfs_file_t *file, sqfs_u64 where, void *data, size_t size)
{
	struct squashfs_reader *reader = (struct squashfs_reader *)file;

	reader->last_read = reader->image->first_position + where;
	return stored_read_small(&reader->image->stored, where, data, size) < 0 ? SQFS_ERROR_IO : 0;
}

static int decode(const struct load_request *request, size_t room, struct block *block)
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
	return decode(request, SQFS_META_BLOCK_SIZE, block);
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
static void reset_table_readers(struct squashfs_reader *reader)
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
	reset_table_readers(reader);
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

static struct squashfs_reader *reader_of_part(struct squashfs_reader *top, size_t index)
{
	if (index >= top->image->index)
		return top;
	if (!top->lower)
		top->lower = allocate(top->image->index * sizeof(struct squashfs_reader *));
	if (!top->lower[index])
		top->lower[index] = squashfs_reader_new(top->image->parts[index]);
	return top->lower[index];
}

static struct squashfs_reader *reader_of_inode(struct squashfs_reader *top, uint64_t reference)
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

static uint32_t id_at(const struct squashfs *image, uint16_t index)
{
	uint32_t id = 0;

	if (image->own_ids)
		return index < image->own_ids->count ? image->own_ids->ids[index] : 0;
	sqfs_id_table_index_to_id(image->ids, index, &id);
	return id;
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

static int read_inode_bytes(struct squashfs_reader *reader, void *data, size_t size)
{
	if (sqfs_meta_reader_read(reader->inodes, data, size) == 0)
		return 0;
	reset_table_readers(reader);
	return corrupt();
}

/*
 * Reads only the fixed-size part of an inode, which a link's target or a file's block list follows.
 * libsquashfs's function would allocate whatever size the inode claims for that rest. The format
 * and the host are both little-endian.
 */
static int read_inode(struct squashfs_reader *reader, uint64_t reference,
		      sqfs_inode_generic_t *inode)
{
	sqfs_inode_t *base = &inode->base;

	if (reference >> 48 ||
	    sqfs_meta_reader_seek(reader->inodes,
				  reader->image->super.inode_table_start +
					  ((reference - reader->image->first_reference) >> 16),
				  reference & 0xffff) != 0)
		return reset_table_readers(reader), corrupt();
	if (read_inode_bytes(reader, base, sizeof *base) < 0 || !base->type ||
	    base->type >= COUNT(inode_types))
		return corrupt();
	base->mode = (sqfs_u16)((base->mode & ALLPERMS) | inode_types[base->type].mode);
	return read_inode_bytes(reader, &inode->data, inode_types[base->type].size);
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
	if (read_inode(reader, reference, &inode) < 0)
		return -1;

	bool is_link = S_ISLNK(inode.base.mode);

	if (S_ISREG(inode.base.mode))
		sqfs_inode_get_file_size(&inode, &size);
	if (is_link)
		size = inode.data.slink.target_size;
	if (size > (is_link ? PATH_MAX - 1 : INT64_MAX / 2) ||
	    (target && is_link && read_inode_bytes(reader, target, size) < 0))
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

static bool is_safe_name(const sqfs_dir_entry_t *entry)
{
	const char *name = (const char *)entry->name;

	return entry->size < NAME_MAX && strcspn(name, "/") == entry->size + 1U &&
	       !equal(name, ".") && !equal(name, "..");
}

static int collect_children(struct squashfs_reader *reader, sqfs_readdir_state_t *state,
			    FILE *children, FILE *names)
{
	for (size_t count = 0; count < LAYER_ENTRIES_MAX; count++) {
		auto_free sqfs_dir_entry_t *entry = NULL;
		struct squashfs_child child = { .name_offset = (uint32_t)ftell(names) };
		int result = sqfs_meta_reader_readdir(reader->directories, state, &entry,
						      &child.number, &child.inode);

		if (result > 0)
			return 0;
		if (result < 0 || !is_safe_name(entry))
			break;
		child.type = inode_types[entry->type % COUNT(inode_types)].mode;
		if (fwrite(&child, sizeof child, 1, children) != 1 ||
		    fwrite(entry->name, entry->size + 2U, 1, names) != 1)
			break;
	}
	reset_table_readers(reader);
	return corrupt();
}

static int load_listing(void *context, struct block *block)
{
	const struct load_request *request = context;
	auto_free char *children = NULL;
	auto_free char *names = NULL;
	size_t children_size = 0, names_size = 0;
	auto_fclose FILE *children_stream = open_memstream(&children, &children_size);
	auto_fclose FILE *names_stream = open_memstream(&names, &names_size);
	sqfs_inode_generic_t inode;
	sqfs_readdir_state_t state;

	if (!children_stream || !names_stream ||
	    read_inode(request->reader, request->where, &inode) < 0)
		return -1;
	if (sqfs_readdir_state_init(&state, &request->reader->image->super, &inode) != 0)
		return errno = ENOTDIR, -1;
	if (collect_children(request->reader, &state, children_stream, names_stream) < 0 ||
	    fflush(children_stream) != 0 || fflush(names_stream) != 0)
		return -1;

	struct squashfs_listing *listing;

	block->size = sizeof *listing + children_size + names_size;
	block->data = listing = allocate(block->size);
	listing->count = children_size / sizeof *listing->children;
	memcpy(mempcpy(listing->children, children, children_size), names, names_size);
	return 0;
}

const struct block *squashfs_list(struct squashfs_reader *reader, uint64_t directory)
{
	struct load_request request = { .reader = reader_of_inode(reader, directory),
					.where = directory };

	return block_get(reader->image->tables, (struct block_key){ directory, KEY_LISTING },
			 load_listing, &request);
}

int squashfs_names(struct squashfs_reader *reader, uint64_t directory, struct words *names)
{
	auto_block const struct block *block = squashfs_list(reader, directory);
	const struct squashfs_listing *listing = block ? block->data : NULL;

	*names = (struct words){ 0 };
	for (size_t i = 0; listing && i < listing->count; i++)
		list_add(names, text_copy(squashfs_name(listing, i)));
	return listing ? 0 : -1;
}

int squashfs_find(struct squashfs_reader *reader, uint64_t directory, const char *name,
		  uint64_t *inode)
{
	auto_block const struct block *block = squashfs_list(reader, directory);

	if (!block)
		return -1;

	const struct squashfs_listing *listing = block->data;

	for (size_t low = 0, high = listing->count; low < high;) {
		size_t middle = (low + high) / 2;
		int order = strcmp(name, squashfs_name(listing, middle));

		if (order == 0) {
			*inode = listing->children[middle].inode;
			return 0;
		}
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return errno = ENOENT, -1;
}

int squashfs_find_path(struct squashfs_reader *reader, const char *path, uint64_t *inode)
{
	*inode = squashfs_root(reader->image);
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		char name[NAME_MAX + 1] = "";

		if ((length = strcspn(path, "/")) > NAME_MAX)
			return errno = ENAMETOOLONG, -1;
		if (squashfs_find(reader, *inode, memcpy(name, path, length), inode) < 0)
			return -1;
	}
	return 0;
}

/* An inode lists only its blocks' sizes. This map adds their positions, so reads need no sum. */
struct file_map {
	uint64_t size;
	uint32_t fragment, fragment_offset;
	size_t count;
	struct stored_block blocks[];
};

static int load_file_map(void *context, struct block *block)
{
	const struct load_request *request = context;
	uint32_t block_size = request->reader->image->super.block_size, stored;
	struct file_map head = { 0 }, *map;
	sqfs_inode_generic_t inode;
	sqfs_u64 where;

	if (read_inode(request->reader, request->where, &inode) < 0 ||
	    sqfs_inode_get_file_block_start(&inode, &where) != 0)
		return corrupt();
	sqfs_inode_get_file_size(&inode, &head.size);
	sqfs_inode_get_frag_location(&inode, &head.fragment, &head.fragment_offset);
	head.count =
		head.size / block_size + (head.size % block_size && head.fragment == NO_FRAGMENT);
	if (head.count > FILE_BLOCKS_MAX)
		return corrupt();
	block->size = sizeof *map + head.count * sizeof *map->blocks;
	block->data = map = reallocate(NULL, block->size);
	*map = head;
	for (size_t i = 0; i < head.count; i++, where += SQFS_ON_DISK_BLOCK_SIZE(stored)) {
		if (read_inode_bytes(request->reader, &stored, sizeof stored) < 0)
			return -1;
		map->blocks[i] = (struct stored_block){
			request->reader->image->first_position + WITHIN_PART(where), stored
		};
	}
	return 0;
}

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
	return decode(request, image->super.block_size, block);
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
		piece->stored = map->blocks[index];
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
