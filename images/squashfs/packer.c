#include "images/squashfs/packer.h"

#include <string.h>
#include <sys/param.h>

#include "images/io/progress.h"
#include "images/squashfs/contents.h"

/* Fills buffer from contents. *left holds the unused rest of the last chunk. */
static int fill(struct stream *contents, struct chunk *left, char *buffer, size_t size,
		struct error *err)
{
	while (size) {
		if (!left->size && contents->read(contents, left, err) < 0)
			return -1;
		if (!left->size)
			return fail(err, "a file is shorter than its header says");

		size_t taken = MIN(size, left->size);

		if (left->data) {
			memcpy(buffer, left->data, taken);
			left->data = (const char *)left->data + taken;
		} else {
			memset(buffer, 0, taken);
		}
		left->size -= taken;
		buffer += taken;
		size -= taken;
	}
	return 0;
}

static int flush_fragment(struct packed_layer *self, struct error *err)
{
	struct fragment *fragment = self->fragment;
	char *data = self->fragment_data;

	self->fragment = NULL;
	self->fragment_data = NULL;
	return fragment ? spool_add(self->spool, data, fragment->size, &fragment->block, err) : 0;
}

static int pack_small(struct packed_layer *self, struct packed_file *file, struct stream *contents,
		      struct error *err)
{
	struct chunk left = { 0 };

	if (self->fragment && self->fragment->size + file->size > PACK_BLOCK_SIZE &&
	    flush_fragment(self, err) < 0)
		return -1;
	if (!self->fragment) {
		self->fragment = allocate_permanent(sizeof *self->fragment);
		self->fragment->first_file = (uint32_t)(file - self->files);
		self->fragment_data = reallocate(NULL, PACK_BLOCK_SIZE);
	}
	file->fragment = self->fragment;
	file->start = self->fragment->size;
	self->fragment->size += (uint32_t)file->size;
	return fill(contents, &left, self->fragment_data + file->start, file->size, err);
}

static int pack_large(struct packed_layer *self, struct packed_file *file, struct stream *contents,
		      struct error *err)
{
	struct chunk left = { 0 };

	file->blocks = allocate_permanent(packed_block_count(file) * sizeof *file->blocks);
	for (size_t i = 0; i < packed_block_count(file); i++) {
		size_t size = MIN(PACK_BLOCK_SIZE, file->size - i * PACK_BLOCK_SIZE);

		if (!left.data && left.size >= size) {
			left.size -= size;
			continue;
		}

		char *data = reallocate(NULL, PACK_BLOCK_SIZE);
		int result = fill(contents, &left, data, size, err);

		if (result < 0 || (!*data && memcmp(data, data + 1, size - 1) == 0))
			free(data);
		else
			result = spool_add(self->spool, data, size, &file->blocks[i], err);
		if (result < 0)
			return -1;
	}
	return 0;
}

/* Blocks that berth has compressed before are not compressed again. */
static int copy_large(struct packed_layer *self, struct packed_file *file,
		      const struct layer_entry *entry, struct error *err)
{
	file->blocks = allocate_permanent(packed_block_count(file) * sizeof *file->blocks);
	for (size_t i = 0; i < packed_block_count(file); i++) {
		struct squashfs_piece piece;

		if (squashfs_read_stored(entry->reader, entry->inode, i * PACK_BLOCK_SIZE, &piece) <
		    0)
			return squashfs_fail(entry->path, err);

		auto_block const struct block *held = piece.block;

		if (piece.data &&
		    spool_add_stored(self->spool, piece.data, piece.stored.size_and_flag,
				     &file->blocks[i], err) < 0)
			return -1;
		progress_add(piece.size);
	}
	return 0;
}

static int pack_file(struct packed_layer *self, struct packed_file *file,
		     const struct layer_entry *entry, struct stream *contents, struct error *err)
{
	if (packed_in_fragment(file))
		return file->size ? pack_small(self, file, contents, err) : 0;
	return entry->reader && squashfs_has_own_blocks(entry->reader, entry->inode)
		       ? copy_large(self, file, entry, err)
		       : pack_large(self, file, contents, err);
}

static int take(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	struct packed_layer *self = (struct packed_layer *)sink;

	if (entry_list_admit(&self->list, entry, err) < 0)
		return -1;
	if (contents) {
		size_t number = entry->attributes.number;

		if (powerof2(number))
			self->files =
				reallocate(self->files, (2 * number + 1) * sizeof *self->files);

		struct packed_file *file = &self->files[number];

		*file = (struct packed_file){ .size = entry->attributes.size };
		if (pack_file(self, file, entry, contents, err) < 0)
			return -1;
	}
	return entry_list_add(&self->list, entry, err);
}

int pack_layer(const struct layer *layer, struct spool *spool, int list_fd,
	       struct packed_layer *packed, struct error *err)
{
	*packed = (struct packed_layer){ .sink.take = take, .spool = spool };
	if (entry_list_start(&packed->list, list_fd, err) < 0 ||
	    layer->read(layer, &packed->sink, err) < 0 || flush_fragment(packed, err) < 0)
		return -1;
	return entry_list_finish(&packed->list, err);
}
