#include "images/squashfs/stored.h"

#include <string.h>
#include <sys/param.h>

#include "images/squashfs/checksums.h"

/* Metadata and checksums are cached in pieces of this size, which saves most system calls. */
#define PIECE_SIZE (16 * KIB)
#define PIECE_CACHE_BYTES (8 * MIB)

/* Pieces are numbered within their part of the file. */
enum part { PART_SQUASHFS, PART_TABLE };

struct wanted_piece {
	const struct stored *stored;
	enum part part;
	uint64_t start;
};

static int read_through_cache(const struct stored *stored, enum part part, uint64_t where,
			      void *data, size_t size);

static int damaged(void)
{
	return errno = EIO, -1;
}

static bool is_inside(const struct stored *stored, uint64_t where, size_t size)
{
	return where <= stored->size && size <= stored->size - where;
}

static uint64_t table_size(const struct stored *stored)
{
	return stored->table / CHECKSUM_PAGE * sizeof(uint32_t);
}

uint64_t stored_end(const struct stored *stored)
{
	return stored->table ? stored->table + table_size(stored) : stored->size;
}

static int read_pages(const struct stored *stored, uint64_t start, void *data, size_t size)
{
	size_t count = size / CHECKSUM_PAGE;
	auto_free uint32_t *sums = reallocate(NULL, count * sizeof *sums);

	if (read_through_cache(stored, PART_TABLE, start / CHECKSUM_PAGE * sizeof *sums, sums,
			       count * sizeof *sums) < 0 ||
	    backing_file_read(stored->file, start, data, size) < 0 ||
	    !checksums_match(data, count, sums))
		return damaged();
	return 0;
}

static int load_piece(void *context, struct block *block)
{
	const struct wanted_piece *wanted = context;
	const struct stored *stored = wanted->stored;
	uint64_t end = wanted->part == PART_TABLE ? table_size(stored) : stored->table;

	block->size = MIN(PIECE_SIZE, end - wanted->start);
	block->data = reallocate(NULL, block->size);
	if (wanted->part == PART_SQUASHFS)
		return read_pages(stored, wanted->start, block->data, block->size);
	return backing_file_read(stored->file, stored->table + wanted->start, block->data,
				 block->size);
}

static int read_through_cache(const struct stored *stored, enum part part, uint64_t where,
			      void *data, size_t size)
{
	for (char *rest = data; size;) {
		size_t within = where % PIECE_SIZE, taken = MIN(size, PIECE_SIZE - within);
		struct wanted_piece wanted = { stored, part, where - within };
		auto_block const struct block *piece =
			block_get(stored->pieces, (struct block_key){ wanted.start, part },
				  load_piece, &wanted);

		if (!piece)
			return damaged();
		rest = mempcpy(rest, (const char *)piece->data + within, taken);
		where += taken;
		size -= taken;
	}
	return 0;
}

int stored_find_checksums(struct stored *stored, struct error *err)
{
	struct checksum_marker marker;
	char first_page[CHECKSUM_PAGE];

	if (stored_read_unchecked(stored, sizeof(sqfs_super_t), &marker, sizeof marker) < 0)
		return fail(err, "its squashfs header is corrupt; copy or pull it again");
	if (!checksum_marker_is_present(&marker))
		return 0;
	stored->is_delta = marker.format == DELTA_FORMAT;
	if (marker.format != SQUASHFS_FORMAT && !stored->is_delta)
		return fail(err, "it is corrupt, or a newer berth wrote it; copy it again, or "
				 "upgrade this berth");
	stored->table = roundup(stored->size, CHECKSUM_PAGE);
	stored->pieces = block_cache_new(PIECE_CACHE_BYTES);
	if (stored_end(stored) > backing_file_size(stored->file))
		return fail(err, "it is truncated; copy or pull it again");
	if (read_pages(stored, 0, first_page, sizeof first_page) < 0)
		return fail(err, "its squashfs header is corrupt; copy or pull it again");
	memcpy(&stored->delta, first_page + sizeof(sqfs_super_t) + sizeof marker,
	       sizeof stored->delta);
	return 0;
}

int stored_read_unchecked(const struct stored *stored, uint64_t where, void *data, size_t size)
{
	if (!is_inside(stored, where, size) ||
	    backing_file_read(stored->file, where, data, size) < 0)
		return damaged();
	return 0;
}

int stored_read_small(const struct stored *stored, uint64_t where, void *data, size_t size)
{
	if (!stored->table)
		return stored_read_unchecked(stored, where, data, size);
	return is_inside(stored, where, size)
		       ? read_through_cache(stored, PART_SQUASHFS, where, data, size)
		       : damaged();
}

size_t stored_margin(const struct stored *stored, uint64_t where)
{
	return stored->table ? where % CHECKSUM_PAGE : 0;
}

int stored_read_block(const struct stored *stored, uint64_t where, size_t size, struct block *block)
{
	size_t margin = stored_margin(stored, where);
	size_t room = stored->table ? roundup(margin + size, CHECKSUM_PAGE) : size;

	*block = (struct block){ reallocate(NULL, room), margin + size };
	if (!stored->table)
		return stored_read_unchecked(stored, where, block->data, size);
	return is_inside(stored, where, size)
		       ? read_pages(stored, where - margin, block->data, room)
		       : damaged();
}
