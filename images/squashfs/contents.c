#include "images/squashfs/contents.h"

struct contents_stream {
	struct stream stream;
	struct squashfs_reader *reader;
	const char *path;
	uint64_t file, offset;
	struct squashfs_piece piece;
};

int squashfs_fail(const char *path, struct error *err)
{
	return fail(err, "it is corrupt or unreadable at /%s; copy or pull it again", path);
}

static int read_contents(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct contents_stream *self = (struct contents_stream *)stream;

	release_block(&self->piece.block);
	if (squashfs_read(self->reader, self->file, self->offset, &self->piece) < 0)
		return squashfs_fail(self->path, err);
	*chunk = (struct chunk){ self->piece.data, self->piece.size };
	self->offset += chunk->size;
	return 0;
}

static void close_contents(struct stream *stream)
{
	release_block(&((struct contents_stream *)stream)->piece.block);
	free(stream);
}

struct stream *squashfs_contents(struct squashfs_reader *reader, uint64_t file, const char *path)
{
	struct contents_stream *self = allocate(sizeof *self);

	*self = (struct contents_stream){ .stream = { read_contents, close_contents },
					  .reader = reader,
					  .path = path,
					  .file = file };
	return &self->stream;
}
