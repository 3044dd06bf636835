/* A stream yields bytes one chunk at a time. A stream that wraps another stream owns it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/file.h"
#include "runtime/base/scope.h"

/*
 * A chunk is valid until the next read, and size 0 marks the end. In a file's contents, NULL data
 * stands for a hole.
 */
struct chunk {
	const void *data;
	size_t size;
};

struct stream {
	int (*read)(struct stream *self, struct chunk *chunk, struct error *err);
	void (*close)(struct stream *self);
};

static inline void stream_close(struct stream *stream)
{
	stream->close(stream);
}

DEFINE_CLEANUP(release_stream, struct stream, stream_close)
#define auto_stream scoped(release_stream)

struct byte_range {
	uint64_t start, end;
};

struct byte_ranges LIST_OF(struct byte_range);

/* Streams a part of a file. The stream duplicates fd. */
struct stream *stream_from_file(int fd, uint64_t offset, uint64_t size);
/* Streams a whole file, and reads none of its holes. This moves the position of fd. */
struct stream *stream_from_contents(int fd, const struct stat *status);
/* Streams a whole file in which all but these ranges, in ascending order, is known to be holes. */
struct stream *stream_from_ranges(int fd, uint64_t size, struct byte_ranges data);
struct stream *stream_from_memory(const void *data, size_t size);
/* Yields head, which was already read from rest, and then the remainder. Does not own rest. */
struct stream *stream_resume(struct chunk head, struct stream *rest);

int stream_drain(struct stream *stream, struct error *err);
int stream_read_all(struct stream *stream, size_t limit, struct bytes *contents, struct error *err);
/* If a write fails, its errno is in err->number. */
int stream_write_to(struct stream *stream, int fd, struct error *err);
