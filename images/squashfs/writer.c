#include "images/squashfs/writer.h"

#include <sqfs/block.h>
#include <sqfs/compressor.h>
#include <sqfs/error.h>
#include <sqfs/frag_table.h>
#include <sqfs/io.h>
#include <sqfs/table.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>

#include "images/squashfs/checksums.h"
#include "images/squashfs/tables.h"

/* The writer is libsquashfs's output file. libsquashfs only appends, then writes the superblock. */
struct writer {
	sqfs_file_t file;
	struct squashfs_output *output;
	sqfs_frag_table_t *fragments;
	struct error *err;
	bool output_failed;
	struct checksum_table checksums;
	char block[PACK_BLOCK_SIZE];
};

static int emit(struct writer *self, const void *data, size_t size)
{
	self->output->size += size;
	self->output_failed = self->output->append(self->output, data, size, self->err) < 0;
	return self->output_failed ? -1 : 0;
}

static int append(struct writer *self, const void *data, size_t size)
{
	checksum_table_add(&self->checksums, data, size);
	return emit(self, data, size);
}

static int file_write_at(sqfs_file_t *file, sqfs_u64 offset, const void *data, size_t size)
{
	struct writer *self = (struct writer *)file;

	if (offset == 0 && size == SUPERBLOCK_SIZE) {
		memcpy(self->output->superblock, data, size);
		return 0;
	}
	return offset == self->output->size && append(self, data, size) == 0 ? 0 : SQFS_ERROR_IO;
}

static sqfs_u64 file_size(const sqfs_file_t *file)
{
	return ((const struct writer *)file)->output->size;
}

static sqfs_s32 compress_table(sqfs_compressor_t *unused, const sqfs_u8 *data, sqfs_u32 size,
			       sqfs_u8 *output, sqfs_u32 room)
{
	(void)unused;
	size_t made = spool_compress(data, size, output, room);

	/* Unlike a data block, a table must not grow: unsquashfs treats that as corruption. */
	return made < size ? (sqfs_s32)made : 0;
}

static void count_links(const struct node *directory, struct packed_layer *layers)
{
	node_each_child (child, directory) {
		if (child->attributes.kind == ENTRY_DIRECTORY)
			count_links(child, layers);
		if (child->attributes.kind != ENTRY_FILE || child->is_lower)
			continue;

		struct packed_file *file = &layers[child->layer].files[child->attributes.number];

		if (file->links++ == 0 && file->size && packed_in_fragment(file))
			file->fragment->visible += (uint32_t)file->size;
	}
}

static int copy_block(struct writer *self, const struct spool *spool,
		      const struct spooled_block *block)
{
	if (spool_read(spool, block, self->block, self->err) < 0)
		return -1;
	return append(self, self->block, SQFS_ON_DISK_BLOCK_SIZE(block->size_and_flag));
}

/* Zeroes the files in a fragment that a later layer deleted, because they may hold secrets. */
static int erase_hidden_files(struct writer *self, const struct packed_layer *layer,
			      struct fragment *fragment)
{
	size_t stored = SQFS_ON_DISK_BLOCK_SIZE(fragment->block.size_and_flag);

	if (spool_read(layer->spool, &fragment->block, self->block, self->err) < 0)
		return -1;

	char *data = allocate(PACK_BLOCK_SIZE);

	if (!SQFS_IS_BLOCK_COMPRESSED(fragment->block.size_and_flag)) {
		memcpy(data, self->block, stored);
	} else if (ZSTD_decompress(data, PACK_BLOCK_SIZE, self->block, stored) != fragment->size) {
		free(data);
		return fail(self->err, "a block changed on the cache's disk");
	}
	for (size_t number = fragment->first_file, seen = 0; seen < fragment->size; number++) {
		const struct packed_file *file = &layer->files[number];

		if (!packed_in_fragment(file))
			continue;
		seen += file->size;
		if (!file->links)
			memset(data + file->start, 0, file->size);
	}
	return spool_add(layer->spool, data, fragment->size, &fragment->block, self->err);
}

static int place_fragment(struct writer *self, const struct packed_layer *layer,
			  struct fragment *fragment)
{
	fragment->placed = true;
	if (fragment->visible < fragment->size && erase_hidden_files(self, layer, fragment) < 0)
		return -1;
	if (sqfs_frag_table_append(self->fragments, self->output->size,
				   fragment->block.size_and_flag, &fragment->index) != 0)
		return fail(self->err, "out of memory");
	return copy_block(self, layer->spool, &fragment->block);
}

/* Files are placed in the tar's order, which keeps the files of a package together. */
static int place_files(struct writer *self, const struct packed_layer *layer)
{
	for (size_t number = 0; number < layer->list.files; number++) {
		struct packed_file *file = &layer->files[number];

		if (!file->links || !file->size)
			continue;
		if (packed_in_fragment(file)) {
			if (!file->fragment->placed &&
			    place_fragment(self, layer, file->fragment) < 0)
				return -1;
			continue;
		}
		file->start = self->output->size;
		for (size_t i = 0; i < packed_block_count(file); i++)
			if (copy_block(self, layer->spool, &file->blocks[i]) < 0)
				return -1;
	}
	return 0;
}

static int write_tables(struct writer *self, const struct merge *merge, struct packed_layer *layers)
{
	sqfs_compressor_t compressor = { .do_block = compress_table };
	static const uint32_t all_root[OWNER_IDS_MAX];
	const struct owner_ids ids = owner_ids_of_tree(merge->root, self->output->base);
	sqfs_super_t super;
	const struct tree_to_write tree = { merge->root, layers, self->output->base, &ids };

	if ((ids.count > 1 && append(self, ids.ids, ids.count * sizeof *ids.ids) < 0) ||
	    sqfs_super_init(&super, PACK_BLOCK_SIZE, 0, SQFS_COMP_ZSTD) ||
	    tables_write_tree(&tree, &self->file, &compressor, &super) ||
	    sqfs_frag_table_write(self->fragments, &self->file, &super, &compressor) ||

	    sqfs_write_table(&self->file, &compressor, all_root, ids.count * sizeof *all_root,
			     &super.id_table_start))
		return self->output_failed
			       ? -1
			       : fail(self->err, "libsquashfs could not write its tables");
	super.id_count = ids.count;
	super.bytes_used = self->output->size;
	sqfs_super_write(&super, &self->file);
	return 0;
}

static int write_checksums(struct writer *self)
{
	/* Pad to a whole page, which loop devices need too. */
	if (append(self, memset(self->block, 0, CHECKSUM_PAGE),
		   -self->output->size % CHECKSUM_PAGE) < 0)
		return -1;

	size_t size = checksum_table_finish(&self->checksums, self->output->superblock);

	for (size_t done = 0; done < size; done += PACK_BLOCK_SIZE)
		if (emit(self, (const char *)self->checksums.sums + done,
			 MIN(size - done, PACK_BLOCK_SIZE)) < 0)
			return -1;
	return 0;
}

static int write_marker(struct writer *self)
{
	const struct delta_base *base = self->output->base;
	struct checksum_marker marker = CHECKSUM_MARKER;

	marker.format = base ? DELTA_FORMAT : marker.format;
	if (append(self, &marker, sizeof marker) < 0)
		return -1;
	return base ? append(self, &base->header, sizeof base->header) : 0;
}

int squashfs_write(const struct merge *merge, struct packed_layer *layers, size_t layer_count,
		   struct squashfs_output *output, struct error *err)
{
	auto_sqfs sqfs_frag_table_t *fragments = sqfs_frag_table_create(0);
	auto_free struct writer *self = allocate(sizeof *self);

	self->file = (sqfs_file_t){ .write_at = file_write_at, .get_size = file_size };
	self->output = output;
	self->fragments = fragments;
	self->err = err;
	output->size = SUPERBLOCK_SIZE;
	checksum_table_add(&self->checksums, output->superblock, SUPERBLOCK_SIZE);
	count_links(merge->root, layers);

	int result = write_marker(self);

	for (size_t i = 0; result == 0 && i < layer_count; i++)
		result = place_files(self, &layers[i]);
	if (result == 0 && (result = write_tables(self, merge, layers)) == 0)
		result = write_checksums(self);
	free(self->checksums.sums);
	return result;
}
