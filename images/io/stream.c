#include "images/io/stream.h"

#include <sys/param.h>

#include "runtime/base/text.h"
#include "runtime/base/units.h"

#define READ_SIZE (256 * KIB)

struct file_stream {
	struct stream stream;
	int fd;
	uint64_t offset, left;
	struct byte_ranges data; /* the ranges that are still to come, if they are known */
	char buffer[];
};

static int read_file(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct file_stream *self = (struct file_stream *)stream;

	*chunk = (struct chunk){ self->buffer, MIN(self->left, READ_SIZE) };
	if (read_all_at(self->fd, self->buffer, chunk->size, self->offset) < 0)
		return errno == ENODATA ? fail(err, "it is truncated; copy it again")
					: fail_errno(err, "read it");
	self->offset += chunk->size;
	self->left -= chunk->size;
	return 0;
}

static int skip_or_read(struct file_stream *self, uint64_t hole, struct chunk *chunk,
			struct error *err)
{
	if (!hole)
		return read_file(&self->stream, chunk, err);
	*chunk = (struct chunk){ NULL, MIN(MIN(hole, self->left), GIB) };
	self->offset += chunk->size;
	self->left -= chunk->size;
	return 0;
}

static int read_sparse_file(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct file_stream *self = (struct file_stream *)stream;
	off_t data = lseek(self->fd, (off_t)self->offset, SEEK_DATA);
	uint64_t hole = data >= 0 ? (uint64_t)data - self->offset : errno == ENXIO ? self->left : 0;

	return skip_or_read(self, hole, chunk, err);
}

static int read_ranges(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct file_stream *self = (struct file_stream *)stream;
	struct byte_ranges *data = &self->data;

	for (; data->count && data->items->end <= self->offset; data->count--)
		data->items++;

	uint64_t hole =
		data->count ? MAX(data->items->start, self->offset) - self->offset : self->left;

	return skip_or_read(self, hole, chunk, err);
}

static void close_file(struct stream *stream)
{
	close_fd(&((struct file_stream *)stream)->fd);
	free(stream);
}

struct stream *stream_from_file(int fd, uint64_t offset, uint64_t size)
{
	struct file_stream *self = reallocate(NULL, sizeof *self + MIN(size, READ_SIZE));

	*self = (struct file_stream){
		{ read_file, close_file }, fcntl(fd, F_DUPFD_CLOEXEC, 0), offset, .left = size
	};
	return &self->stream;
}

struct stream *stream_from_contents(int fd, const struct stat *status)
{
	struct stream *stream = stream_from_file(fd, 0, (uint64_t)status->st_size);

	if (status->st_blocks * S_BLKSIZE < status->st_size)
		stream->read = read_sparse_file;
	return stream;
}

struct stream *stream_from_ranges(int fd, uint64_t size, struct byte_ranges data)
{
	struct stream *stream = stream_from_file(fd, 0, size);

	((struct file_stream *)stream)->data = data;
	stream->read = read_ranges;
	return stream;
}

struct resumed_stream {
	struct stream stream;
	struct chunk head;
	struct stream *rest;
};

static int read_resumed(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct resumed_stream *self = (struct resumed_stream *)stream;

	*chunk = self->head;
	self->head.size = 0;
	return chunk->size || !self->rest ? 0 : self->rest->read(self->rest, chunk, err);
}

static void close_resumed(struct stream *stream)
{
	free(stream);
}

struct stream *stream_resume(struct chunk head, struct stream *rest)
{
	struct resumed_stream *self = allocate(sizeof *self);

	*self = (struct resumed_stream){ { read_resumed, close_resumed }, head, rest };
	return &self->stream;
}

struct stream *stream_from_memory(const void *data, size_t size)
{
	return stream_resume((struct chunk){ data, size }, NULL);
}

int stream_drain(struct stream *stream, struct error *err)
{
	struct chunk chunk;

	do
		if (stream->read(stream, &chunk, err) < 0)
			return -1;
	while (chunk.size);
	return 0;
}

int stream_read_all(struct stream *stream, size_t limit, struct bytes *contents, struct error *err)
{
	auto_free char *data = allocate(1);
	size_t size = 0;

	for (struct chunk chunk; stream->read(stream, &chunk, err) == 0; size += chunk.size) {
		if (!chunk.size) {
			*contents = (struct bytes){ text_span(data, size), size };
			return 0;
		}
		if (chunk.size > limit - size)
			return fail(err, "it is larger than the limit of %s",
				    human_size(limit).text);
		data = reallocate(data, size + chunk.size);
		if (chunk.data)
			memcpy(data + size, chunk.data, chunk.size);
		else
			memset(data + size, 0, chunk.size);
	}
	return -1;
}

int stream_write_to(struct stream *stream, int fd, struct error *err)
{
	for (struct chunk chunk; stream->read(stream, &chunk, err) == 0;) {
		if (!chunk.size)
			return 0;
		if (write_all(fd, chunk.data, chunk.size) < 0)
			return fail_errno(err, "write a copy");
	}
	return -1;
}
