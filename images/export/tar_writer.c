#include "images/export/tar_writer.h"

#include <archive_entry.h>
#include <limits.h>
#include <sys/param.h>

#include "runtime/base/text.h"

#define WHITEOUT ".wh."

DEFINE_CLEANUP(release_header, struct archive_entry, archive_entry_free)

static la_ssize_t pass_on(struct archive *archive, void *context, const void *data, size_t size)
{
	struct tar_writer *self = context;

	(void)archive;
	if (!self->output_failure && self->output(self->context, data, size) < 0)
		self->output_failure = errno;
	return self->output_failure ? -1 : (la_ssize_t)size;
}

static int fail_archive(const struct tar_writer *self, const char *path, struct error *err)
{
	const char *reason = archive_error_string(self->archive);

	errno = self->output_failure;
	return errno ? fail_errno(err, "write a tar")
		     : fail(err, "a tar cannot hold /%s (%s); remove it from the image", path,
			    reason ? reason : "no reason given");
}

static const char *last_component(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static void set_path(struct archive_entry *header, const struct layer_entry *entry)
{
	const char *name = last_component(entry->path);
	char path[PATH_MAX + sizeof WHITEOUT];

	snprintf(path, sizeof path, "%.*s%s%s", (int)(name - entry->path), entry->path,
		 entry->attributes.kind == ENTRY_WHITEOUT ? WHITEOUT : "", name);
	archive_entry_copy_pathname(header, path);
}

static void fill_header(struct archive_entry *header, const struct layer_entry *entry)
{
	const struct attributes *attributes = &entry->attributes;
	mode_t type = attributes->kind == ENTRY_DEVICE ? attributes->device_type
						       : entry_file_type(attributes);

	set_path(header, entry);
	archive_entry_set_mode(header, (type ? type : S_IFREG) | attributes->mode);
	archive_entry_set_uid(header, attributes->uid);
	archive_entry_set_gid(header, attributes->gid);
	archive_entry_set_mtime(header, attributes->seconds, 0);
	archive_entry_set_size(header,
			       attributes->kind == ENTRY_FILE ? (la_int64_t)attributes->size : 0);
	if (attributes->kind == ENTRY_DEVICE)
		archive_entry_set_rdev(header, attributes->device);
	else if (attributes->kind == ENTRY_SYMLINK)
		archive_entry_copy_symlink(header, entry->target);
	else if (attributes->kind == ENTRY_HARD_LINK)
		archive_entry_copy_hardlink(header, entry->target);
}

/* The OCI spec advises against sparse entries, so a hole is written out. */
static bool write_chunk(struct tar_writer *self, struct chunk chunk)
{
	static const char zeros[16 * KIB];

	if (chunk.data)
		return archive_write_data(self->archive, chunk.data, chunk.size) >= 0;
	for (size_t done = 0; done < chunk.size; done += sizeof zeros)
		if (archive_write_data(self->archive, zeros, MIN(sizeof zeros, chunk.size - done)) <
		    0)
			return false;
	return true;
}

static int write_contents(struct tar_writer *self, const struct layer_entry *entry,
			  struct stream *contents, struct error *err)
{
	for (struct chunk chunk; contents->read(contents, &chunk, err) == 0;) {
		if (!chunk.size)
			return 0;
		if (!write_chunk(self, chunk))
			return fail_archive(self, entry->path, err);
	}
	return -1;
}

static int take(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	struct tar_writer *self = (struct tar_writer *)sink;
	scoped(release_header) struct archive_entry *header = archive_entry_new();

	if (after(last_component(entry->path), WHITEOUT))
		return fail(err,
			    "/%s cannot be in a layer, where a name that starts with " WHITEOUT
			    " means a deletion; rename it in the step that makes it, or use a SIF",
			    entry->path);
	/* A tar has no type for a socket. */
	if (entry->attributes.kind == ENTRY_DEVICE && !entry->attributes.device_type)
		return 0;
	if (entry->attributes.size > LAYER_BYTES_MAX - self->bytes)
		return fail(err, "with /%s it is past the limit of 1 TiB; use a SIF", entry->path);
	self->bytes += entry->attributes.size;
	fill_header(header, entry);
	self->newest = MAX(self->newest, entry->attributes.seconds);
	if (archive_write_header(self->archive, header) < ARCHIVE_WARN)
		return fail_archive(self, entry->path, err);
	return contents ? write_contents(self, entry, contents, err) : 0;
}

int tar_writer_open(struct tar_writer *self, struct error *err)
{
	self->sink.take = take;
	self->archive = archive_write_new();
	/* GNU's format takes names as bytes. pax would convert them, depending on the locale. */
	if (archive_write_set_format_gnutar(self->archive) != ARCHIVE_OK ||
	    archive_write_set_bytes_per_block(self->archive, 0) != ARCHIVE_OK ||
	    archive_write_open(self->archive, self, NULL, pass_on, NULL) != ARCHIVE_OK)
		return fail_archive(self, "", err);
	return 0;
}

int tar_writer_finish(struct tar_writer *self, struct error *err)
{
	return archive_write_close(self->archive) == ARCHIVE_OK && !self->output_failure
		       ? 0
		       : fail_archive(self, "", err);
}

void tar_writer_close(struct tar_writer *self)
{
	/* libarchive would otherwise pad an unfinished file to its full size. */
	self->output_failure = ECANCELED;
	archive_write_free(self->archive);
	self->archive = NULL;
}
