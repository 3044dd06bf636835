#include "images/export/blob.h"

#include "images/export/gzip_writer.h"
#include "images/export/tar_writer.h"
#include "images/io/anonymous_file.h"
#include "images/io/digest.h"
#include "images/io/progress.h"
#include "runtime/base/text.h"

struct blob blob_from_text(const char *type, struct bytes text)
{
	return (struct blob){ type, digest_of_bytes(&text), text.size, text.data, -1 };
}

struct blob blob_from_json(const char *type, const json_t *document)
{
	auto_free char *text = json_dumps(document, JSON_COMPACT | JSON_SORT_KEYS);

	return blob_from_text(type, (struct bytes){ text_copy(text), strlen(text) });
}

static int fail_to_write(struct error *err)
{
	return fail_errno(err, "write a layer to the cache");
}

static int compress_bytes(void *gzip, const void *data, size_t size)
{
	return gzip_writer_add(gzip, data, size);
}

static struct blob compressed_blob(const struct gzip_result *result, int fd)
{
	return (struct blob){ OCI_TAR "+gzip", result->digest, result->size, NULL, fd };
}

int blob_from_layer(const struct layer *layer, int staging, struct layer_blob *result,
		    struct error *err)
{
	auto_close int fd = anonymous_file(staging);

	if (fd < 0)
		return fail_to_write(err);

	auto_gzip_writer struct gzip_writer *gzip = gzip_writer_new(fd);
	scoped(tar_writer_close) struct tar_writer tar = { .output = compress_bytes,
							   .context = gzip };
	struct gzip_result written;

	if (tar_writer_open(&tar, err) < 0 || layer->read(layer, &tar.sink, err) < 0 ||
	    tar_writer_finish(&tar, err) < 0)
		return -1;
	if (gzip_writer_finish(gzip, &written) < 0)
		return fail_to_write(err);
	*result = (struct layer_blob){ compressed_blob(&written, take_fd(&fd)),
				       written.plain_digest, tar.newest };
	return 0;
}

/* Passes all of a stream to output, and stops one that would never end. */
static int pour(struct stream *stream, uint64_t limit,
		int (*output)(void *context, const void *data, size_t size), void *context,
		struct error *err)
{
	for (struct chunk chunk; stream->read(stream, &chunk, err) == 0; limit -= chunk.size) {
		if (!chunk.size)
			return 0;
		if (chunk.size > limit)
			return fail(err, "it is corrupt: it is too long; get the image again");
		if (output(context, chunk.data, chunk.size) < 0)
			return fail_to_write(err);
	}
	return -1;
}

int blob_from_tar(struct stream *tar, int staging, struct blob *blob, struct error *err)
{
	auto_close int fd = anonymous_file(staging);
	auto_gzip_writer struct gzip_writer *gzip = gzip_writer_new(fd);
	struct gzip_result written;

	if (fd < 0)
		return fail_to_write(err);
	if (pour(tar, LAYER_BYTES_MAX, compress_bytes, gzip, err) < 0)
		return -1;
	if (gzip_writer_finish(gzip, &written) < 0)
		return fail_to_write(err);
	*blob = compressed_blob(&written, take_fd(&fd));
	return 0;
}

static int write_bytes(void *fd, const void *data, size_t size)
{
	return write_all(*(const int *)fd, data, size);
}

int blob_fetch(struct repository *repository, int staging, struct blob *blob, struct error *err)
{
	const struct descriptor wanted = { blob->digest, .size = blob->size };
	auto_close int fd = anonymous_file(staging);

	if (fd < 0)
		return fail_to_write(err);

	auto_stream struct stream *stream = repository->open(repository, &wanted, err);

	if (!stream)
		return -1;
	stream = stream_verified(stream_with_progress(stream), blob->digest);
	if (pour(stream, blob->size, write_bytes, &fd, err) < 0)
		return fail_within(err, "the blob %s", blob->digest);
	if (lseek(fd, 0, SEEK_CUR) != (off_t)blob->size)
		return fail(err, "its manifest has the wrong size for the blob %s", blob->digest);
	blob->fd = take_fd(&fd);
	return 0;
}

json_t *blob_descriptor(const struct blob *blob)
{
	return json_pack("{ss ss sI}", "mediaType", blob->type, "digest", blob->digest, "size",
			 (json_int_t)blob->size);
}

int blob_send(struct blob *blob, struct destination *destination, struct error *err)
{
	int result = blob->text || blob->fd >= 0 ? destination->put(destination, blob, err) : 0;

	close_fd(&blob->fd);
	return result;
}
