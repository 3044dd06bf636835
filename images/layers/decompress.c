#include "images/layers/decompress.h"

#include <isa-l/igzip_lib.h>
#include <string.h>

#include "images/layers/unarchiver.h"
#include "runtime/base/text.h"

/* The output buffer is small enough to stay in the CPU's cache until it is written. */
#define OUTPUT_SIZE (256 * KIB)

enum { MAGIC_MAX = 5 };
enum method { PLAIN, GZIP, OTHER };

static enum method method_of(struct chunk head)
{
	static const struct {
		const char *magic;
		enum method method;
	} magics[] = {
		{ "\x1f\x8b\x08", GZIP },
		{ "\x28\xb5\x2f\xfd", OTHER },	   /* zstd */
		{ "\x50\x2a\x4d\x18", OTHER },	   /* zstd, with a skippable frame first */
		{ "\xfd\x37\x7a\x58\x5a", OTHER }, /* xz */
		{ "BZh", OTHER },
	};

	array_each (row, magics)
		if (head.size >= strlen(row->magic) &&
		    memcmp(head.data, row->magic, strlen(row->magic)) == 0)
			return row->method;
	return PLAIN;
}

bool is_compressed(struct chunk head)
{
	return method_of(head) != PLAIN;
}

struct gzip_stream {
	struct stream stream;
	struct stream *input;
	struct inflate_state state;
	uint8_t output[OUTPUT_SIZE];
};

static int refill(struct gzip_stream *self, struct error *err)
{
	struct chunk chunk;

	if (self->state.avail_in)
		return 0;
	if (self->input->read(self->input, &chunk, err) < 0)
		return -1;
	self->state.next_in = (uint8_t *)chunk.data;
	self->state.avail_in = (uint32_t)chunk.size;
	return 0;
}

static int read_gzip(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct gzip_stream *self = (struct gzip_stream *)stream;
	struct inflate_state *state = &self->state;

	*chunk = (struct chunk){ self->output, 0 };
	while (!chunk->size) {
		if (refill(self, err) < 0)
			return -1;

		bool at_end = !state->avail_in;

		/* Another gzip member may follow, as in eStargz. Anything else is padding. */
		if (state->block_state == ISAL_BLOCK_FINISH) {
			if (at_end || *state->next_in != 0x1f)
				return 0;
			isal_inflate_reset(state);
			state->crc_flag = ISAL_GZIP;
		}
		state->next_out = self->output;
		state->avail_out = OUTPUT_SIZE;
		if (isal_inflate(state) < 0)
			return fail(err, "its gzip data is corrupt; get it again");
		chunk->size = OUTPUT_SIZE - state->avail_out;
		if (at_end && !chunk->size && state->block_state != ISAL_BLOCK_FINISH)
			return fail(err, "its gzip data is truncated; get it again");
	}
	return 0;
}

static void close_gzip(struct stream *stream)
{
	stream_close(((struct gzip_stream *)stream)->input);
	free(stream);
}

static struct stream *open_gzip(struct stream *input)
{
	struct gzip_stream *self = allocate(sizeof *self);

	self->stream = (struct stream){ read_gzip, close_gzip };
	self->input = input;
	isal_inflate_init(&self->state);
	self->state.crc_flag = ISAL_GZIP;
	return &self->stream;
}

struct other_stream {
	struct stream stream;
	struct unarchiver unarchiver;
};

static int read_other(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct unarchiver *unarchiver = &((struct other_stream *)stream)->unarchiver;
	la_int64_t offset;
	int result =
		archive_read_data_block(unarchiver->archive, &chunk->data, &chunk->size, &offset);

	if (result == ARCHIVE_EOF)
		chunk->size = 0;
	return result < ARCHIVE_OK ? unarchiver_fail(unarchiver, err) : 0;
}

static void close_other(struct stream *stream)
{
	struct unarchiver *unarchiver = &((struct other_stream *)stream)->unarchiver;

	unarchiver_close(unarchiver);
	stream_close(unarchiver->input);
	free(stream);
}

static struct stream *open_other(struct stream *input, struct error *err)
{
	struct other_stream *self = allocate(sizeof *self);
	struct archive *archive = archive_read_new();
	struct archive_entry *ignored;

	self->stream = (struct stream){ read_other, close_other };
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);
	if (unarchiver_open(&self->unarchiver, archive, input, err) == 0) {
		int result = archive_read_next_header(archive, &ignored);

		if (result == ARCHIVE_OK)
			return &self->stream;
		if (result == ARCHIVE_EOF) {
			close_other(&self->stream);
			return stream_from_memory(NULL, 0);
		}
		unarchiver_fail(&self->unarchiver, err);
	}
	close_other(&self->stream);
	return NULL;
}

/* Reads enough for the magic. A network may deliver the first bytes one at a time. */
static int read_head(struct stream *inner, struct chunk *head, struct error *err)
{
	struct chunk more = { .size = 1 };

	if (inner->read(inner, head, err) < 0)
		return -1;
	while (head->size && head->size < MAGIC_MAX && more.size) {
		const char *start = text_span(head->data, head->size);

		if (inner->read(inner, &more, err) < 0)
			return -1;

		char *both = memcpy(allocate_permanent(head->size + more.size), start, head->size);

		if (more.size)
			memcpy(both + head->size, more.data, more.size);
		*head = (struct chunk){ both, head->size + more.size };
	}
	return 0;
}

struct stream *stream_decompressed(struct stream *inner, struct error *err)
{
	struct chunk head;

	if (read_head(inner, &head, err) < 0)
		return NULL;

	struct stream *input = stream_resume(head, inner);

	switch (method_of(head)) {
	case GZIP:
		return open_gzip(input);
	case OTHER:
		return open_other(input, err);
	default:
		return input;
	}
}
