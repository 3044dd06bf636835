#include "images/export/oci_archive.h"

#include "images/export/gzip_writer.h"
#include "images/export/tar_writer.h"
#include "images/io/progress.h"
#include "images/layers/decompress.h"
#include "runtime/base/text.h"

#define LAYOUT_FILE "oci-layout"

struct archive_destination {
	struct destination destination;
	struct tar_writer tar;
	struct words digests; /* of the blobs so far; an image may have the same layer twice */
};

static int write_bytes(void *fd, const void *data, size_t size)
{
	progress_add(size);
	return write_all(*(const int *)fd, data, size);
}

static int compress_bytes(void *gzip, const void *data, size_t size)
{
	progress_add(size);
	return gzip_writer_add(gzip, data, size);
}

static int add_directory(struct tar_writer *tar, const char *path, struct error *err)
{
	struct layer_entry entry = { path,
				     .attributes = { .kind = ENTRY_DIRECTORY, .mode = 0755 } };

	return tar->sink.take(&tar->sink, &entry, NULL, err);
}

static int add_file(struct tar_writer *tar, const char *path, struct blob blob, struct error *err)
{
	struct layer_entry entry = {
		path, .attributes = { .kind = ENTRY_FILE, .mode = 0644, .size = blob.size }
	};
	auto_stream struct stream *contents = blob.text ? stream_from_memory(blob.text, blob.size)
							: stream_from_file(blob.fd, 0, blob.size);

	return tar->sink.take(&tar->sink, &entry, contents, err);
}

static int has(struct destination *destination, const char *digest, const char *repository,
	       struct error *err)
{
	(void)repository, (void)err;
	return words_contain(&((struct archive_destination *)destination)->digests, digest);
}

static int put(struct destination *destination, const struct blob *blob, struct error *err)
{
	struct archive_destination *self = (struct archive_destination *)destination;

	if (has(destination, blob->digest, NULL, err))
		return 0;
	list_add(&self->digests, blob->digest);
	progress_start("writing the archive", blob->size, false);

	int result = add_file(&self->tar, format("blobs/sha256/%s", digest_hex(blob->digest)),
			      *blob, err);

	progress_stop();
	return result;
}

/* skopeo and umoci choose an image by its tag. podman and containerd name it by the whole name. */
static struct blob index_of(const struct blob *manifest, const struct image_name *name)
{
	json_t *entry = blob_descriptor(manifest);
	bool is_tagged = name && name->tag;

	json_object_set_new(entry, "annotations",
			    json_pack("{ss ss*}", "org.opencontainers.image.ref.name",
				      is_tagged ? name->tag : "latest", "io.containerd.image.name",
				      is_tagged ? name->text : NULL));
	return blob_from_json(
		NULL, json_permanent(json_pack("{si ss s[o]}", "schemaVersion", 2, "mediaType",
					       "application/vnd.oci.image.index.v1+json",
					       "manifests", entry)));
}

static int write_archive(struct archive_destination *self, const struct export *export,
			 const struct image_name *name, struct export_result *result,
			 struct error *err)
{
	const json_t *layout = json_permanent(json_pack("{ss}", "imageLayoutVersion", "1.0.0"));
	struct tar_writer *tar = &self->tar;

	if (tar_writer_open(tar, err) < 0 ||
	    add_file(tar, LAYOUT_FILE, blob_from_json(NULL, layout), err) < 0 ||
	    add_directory(tar, "blobs", err) < 0 || add_directory(tar, "blobs/sha256", err) < 0 ||
	    oci_image_write(export, &self->destination, result, err) < 0 ||
	    put(&self->destination, &result->manifest, err) < 0 ||
	    add_file(tar, "index.json", index_of(&result->manifest, name), err) < 0)
		return -1;
	return tar_writer_finish(tar, err);
}

int oci_archive_write(const struct export *export, const struct image_name *name, int fd,
		      bool is_gzipped, struct export_result *result, struct error *err)
{
	auto_gzip_writer struct gzip_writer *gzip = is_gzipped ? gzip_writer_new(fd) : NULL;
	struct archive_destination self = { { has, put },
					    .tar = { .output = gzip ? compress_bytes : write_bytes,
						     .context = gzip ? (void *)gzip : &fd } };
	int status = write_archive(&self, export, name, result, err);

	tar_writer_close(&self.tar);
	if (status == 0 && gzip && gzip_writer_finish(gzip, &(struct gzip_result){ 0 }) < 0)
		return fail_errno(err, "write the archive");
	return status;
}

bool oci_archive_is_own(const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	struct error ignored;
	struct chunk head;

	if (fd < 0 || fstat(fd, &status) < 0)
		return false;

	auto_stream struct stream *file = stream_from_file(fd, 0, (uint64_t)status.st_size);
	auto_stream struct stream *tar = stream_decompressed(file, &ignored);

	return tar && tar->read(tar, &head, &ignored) == 0 && head.data &&
	       head.size >= sizeof LAYOUT_FILE &&
	       memcmp(head.data, LAYOUT_FILE, sizeof LAYOUT_FILE) == 0;
}
