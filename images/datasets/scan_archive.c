
#include "images/datasets/scan_archive.h"

#include <locale.h>

#include "images/io/progress.h"
#include "images/layers/decompress.h"
#include "images/layers/tar.h"
#include "images/sources/slices.h"
#include "images/squashfs/parts.h"
#include "runtime/base/file.h"
#include "runtime/base/text.h"

enum { TAR_MAGIC_OFFSET = 257 };

struct reading {
	struct entry_sink sink;
	struct batch batch;
	uint64_t stamp;
};

/* An archive is read in order, so small files wait in memory and large ones are handled now. */
static int take(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	struct reading *self = (struct reading *)sink;
	struct item item = { *entry, .stamp = self->stamp,
			     .contents = contents ? stream_resume((struct chunk){ 0 }, contents)
						  : NULL };
	bool is_large = entry->attributes.size > ITEM_LOAD_MAX;

	if (!*entry->path) {
		release_stream(&item.contents);
		return contents ? fail(err, "it holds a file without a name") : 0;
	}
	if (contents && !is_large && item_load(&item, err) < 0) {
		stream_close(item.contents);
		free(item.loaded);
		return fail_within(err, "%s", entry->path);
	}
	if (batch_add(&self->batch, item, err) < 0)
		return -1;
	return is_large ? batch_flush(&self->batch, err) : 0;
}

/* A zip needs seeking, because only the directory at its end has the modes and the links. */
static int read_zip(int fd, struct entry_sink *sink, struct error *err)
{
	struct unarchiver zip = { .archive = archive_read_new() };
	struct archive_entry *header;
	la_int64_t counted = 0;

	/* In the C locale, libarchive drops a name that is marked as UTF-8. */
	setlocale(LC_CTYPE, "C.UTF-8");
	archive_read_support_format_zip_seekable(zip.archive);

	int result = archive_read_open_fd(zip.archive, fd, 256 * KIB) == ARCHIVE_OK
			     ? 0
			     : unarchiver_fail(&zip, err);

	while (result == 0 && (result = unarchiver_next(&zip, &header, err)) > 0) {
		la_int64_t position = archive_filter_bytes(zip.archive, -1);

		progress_add(position > counted ? (uint64_t)(position - counted) : 0);
		counted = position > counted ? position : counted;
		result = tar_pass_entry(&zip, header, TAR_DATASET, sink, err);
	}
	unarchiver_close(&zip);
	return result;
}

static int read_entries(int fd, struct reading *self, struct error *err)
{
	char head[TAR_MAGIC_OFFSET + 8] = "";
	struct stat status;

	if (fstat(fd, &status) < 0 || pread(fd, head, sizeof head - 1, 0) < 0)
		return fail_errno(err, "read it");
	self->stamp = stamp_of(&status);
	if (after(head, "PK\3\4") || after(head, "PK\5\6"))
		return read_zip(fd, &self->sink, err);
	if (!is_compressed((struct chunk){ head, sizeof head }) &&
	    !after(head + TAR_MAGIC_OFFSET, "ustar"))
		return fail(err, "it is neither a directory, a tar nor a zip; to publish one file, "
				 "put it in a directory");
	return tar_read_layer(
		stream_with_progress(stream_from_file(fd, 0, (uint64_t)status.st_size)),
		TAR_DATASET, NULL, &self->sink, err);
}

int scan_archive(int fd, const struct item_handlers *handlers, struct error *err)
{
	struct reading self = { .sink.take = take, .batch.handlers = handlers };
	int result = read_entries(fd, &self, err) < 0 ? -1 : batch_flush(&self.batch, err);

	batch_free(&self.batch);
	return result;
}

int scan_pack(int fd, const struct item_handlers *handlers, struct error *err)
{
	struct reading self = { .sink.take = take, .batch.handlers = handlers };
	struct squashfs *pack = squashfs_open(fd, 0, err);
	struct stat status;

	if (fstat(fd, &status) == 0)
		self.stamp = stamp_of(&status);

	int result = !pack || squashfs_read_whole(pack, &self.sink, err) < 0
			     ? -1
			     : batch_flush(&self.batch, err);

	batch_free(&self.batch);
	return result;
}
