#include "images/layers/tar.h"

#include <limits.h>

#include "images/io/digest.h"
#include "images/io/read_ahead.h"
#include "images/io/workers.h"
#include "images/layers/decompress.h"
#include "images/layers/unarchiver.h"
#include "runtime/base/text.h"

enum { TAR_BLOCK = 512 };

int tar_normal_path(const char *name, char *path, struct error *err)
{
	size_t used = 0;

	*path = 0;
	if (!name || strlen(name) >= PATH_MAX)
		return fail(err, "an entry's name is missing, or longer than %d bytes",
			    PATH_MAX - 1);
	for (const char *part = name; *part; part += *part == '/') {
		size_t length = strcspn(part, "/");

		if (length > NAME_MAX)
			return fail(err, "a part of the name %.80s... is longer than %d bytes",
				    name, NAME_MAX);
		if (length == 2 && after(part, "..")) {
			const char *slash = strrchr(path, '/');

			if (!used)
				return fail(err,
					    "the entry %s points outside the image's root; do "
					    "not trust this image",
					    name);
			used = slash ? (size_t)(slash - path) : 0;
		} else if (length > 1 || (length && *part != '.')) {
			if (used)
				path[used++] = '/';
			memcpy(path + used, part, length);
			used += length;
		}
		path[used] = 0;
		part += length;
	}
	return 0;
}

/* A file's contents, with the gaps between libarchive's blocks as holes. */
struct member_stream {
	struct stream stream;
	struct unarchiver *tar;
	uint64_t position, size;
	struct chunk held;
	la_int64_t held_at;
	bool failed;
};

static int read_member(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct member_stream *self = (struct member_stream *)stream;
	int result = ARCHIVE_OK;

	while (!self->held.size && result == ARCHIVE_OK)
		result = archive_read_data_block(self->tar->archive, &self->held.data,
						 &self->held.size, &self->held_at);
	if (result == ARCHIVE_EOF) {
		self->held.size = 0;
		self->held_at = (la_int64_t)self->size;
	}

	uint64_t start = (uint64_t)self->held_at;

	self->failed = result < ARCHIVE_OK || start < self->position || start > self->size ||
		       self->held.size > self->size - start;
	if (self->failed)
		return unarchiver_fail(self->tar, err);
	if (start > self->position) {
		*chunk = (struct chunk){ NULL, start - self->position };
	} else {
		*chunk = self->held;
		self->held.size = 0;
	}
	self->position += chunk->size;
	return 0;
}

static enum entry_kind kind_of(struct archive_entry *header)
{
	if (archive_entry_hardlink(header))
		return ENTRY_HARD_LINK;
	switch (archive_entry_filetype(header)) {
	case AE_IFDIR:
		return ENTRY_DIRECTORY;
	case AE_IFREG:
		return ENTRY_FILE;
	case AE_IFLNK:
		return ENTRY_SYMLINK;
	case AE_IFIFO:
		return ENTRY_FIFO;
	default:
		return ENTRY_DEVICE;
	}
}

/* Rewrites DIR/.wh.NAME to DIR/NAME, and DIR/.wh..wh..opq to DIR. */
static int recognise_whiteout(char *path, struct attributes *attributes, struct error *err)
{
	char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	const char *hidden = after(name, ".wh.");

	if (!hidden)
		return 0;
	if (equal(hidden, "") || equal(hidden, ".") || equal(hidden, ".."))
		return fail(err,
			    "the whiteout %s points outside its directory; do not trust this "
			    "image",
			    path);
	*attributes = (struct attributes){ .kind = ENTRY_WHITEOUT };
	if (equal(hidden, ".wh..opq")) {
		attributes->kind = ENTRY_OPAQUE;
		*(slash ? slash : path) = 0;
	} else {
		memmove(name, hidden, strlen(hidden) + 1);
	}
	return 0;
}

struct reading {
	enum tar_kind kind;
	struct entry_sink *sink;
	struct unarchiver *tar;
	/* The cause was not the archive but, for example, a full disk. */
	bool sink_failed;
};

static bool is_layer(enum tar_kind kind)
{
	return kind == TAR_LAYER || kind == TAR_LAYER_BY_DIFF_ID;
}

static int normal_path(const struct reading *reading, const char *name, char *path,
		       struct error *err)
{
	if (reading->kind == TAR_DATASET && name && text_matches(name, "/* .. ../* */.. */../*"))
		return fail(err,
			    "the entry %s points outside the archive; do not trust it, or make it "
			    "again with plain relative names",
			    name);
	return tar_normal_path(name, path, err);
}

static int emit_entry(struct reading *reading, struct archive_entry *header, struct error *err)
{
	char path[PATH_MAX], linked[PATH_MAX];
	struct layer_entry entry = {
		.path = path,
		.attributes = { .kind = (uint16_t)kind_of(header),
				.mode = archive_entry_perm(header) & ALLPERMS,
				.seconds = archive_entry_mtime(header),
				.nanoseconds = (uint32_t)archive_entry_mtime_nsec(header) },
	};
	struct member_stream member = { .stream.read = read_member, .tar = reading->tar };

	if (reading->kind != TAR_DATASET) {
		entry.attributes.uid = (uint32_t)archive_entry_uid(header);
		entry.attributes.gid = (uint32_t)archive_entry_gid(header);
	}
	if (S_ISCHR(archive_entry_filetype(header)) || S_ISBLK(archive_entry_filetype(header))) {
		entry.attributes.device_type = archive_entry_filetype(header);
		entry.attributes.device = (uint32_t)archive_entry_rdev(header);
	}
	if (normal_path(reading, archive_entry_pathname(header), path, err) < 0 ||
	    (is_layer(reading->kind) && recognise_whiteout(path, &entry.attributes, err) < 0))
		return -1;
	if (entry.attributes.kind == ENTRY_HARD_LINK) {
		if (normal_path(reading, archive_entry_hardlink(header), linked, err) < 0)
			return fail_within(err, "the hard link %s", path);
		entry.target = linked;
	} else if (entry.attributes.kind == ENTRY_SYMLINK) {
		entry.target = archive_entry_symlink(header);
	} else if (entry.attributes.kind == ENTRY_FILE) {
		entry.attributes.size = member.size = (uint64_t)archive_entry_size(header);
	}
	if (reading->sink->take(reading->sink, &entry,
				entry.attributes.kind == ENTRY_FILE ? &member.stream : NULL,
				err) == 0)
		return 0;
	reading->sink_failed = !member.failed;
	return -1;
}

int tar_pass_entry(struct unarchiver *tar, struct archive_entry *header, enum tar_kind kind,
		   struct entry_sink *sink, struct error *err)
{
	return emit_entry(&(struct reading){ kind, sink, tar, false }, header, err);
}

/* Some tools, umoci insert among them, leave out the padding after the last file. */
struct padded_stream {
	struct stream stream;
	struct stream *inner;
	uint64_t size;
};

static int read_padded(struct stream *stream, struct chunk *chunk, struct error *err)
{
	static const char zeros[TAR_BLOCK];
	struct padded_stream *self = (struct padded_stream *)stream;

	if (self->inner->read(self->inner, chunk, err) < 0)
		return -1;
	if (!chunk->size)
		*chunk = (struct chunk){ zeros, -self->size % TAR_BLOCK };
	self->size += chunk->size;
	return 0;
}

static int read_entries(struct reading *reading, struct stream *plain, struct error *err)
{
	auto_stream struct stream *ahead = stream_read_ahead(plain);
	struct padded_stream padded = { .stream.read = read_padded, .inner = ahead };
	struct archive *archive = unarchiver_new_tar();
	struct archive_entry *header;
	int result = unarchiver_open(reading->tar, archive,
				     is_layer(reading->kind) ? &padded.stream : ahead, err);

	while (result == 0 && (result = unarchiver_next(reading->tar, &header, err)) > 0)
		result = emit_entry(reading, header, err);
	/* libarchive reports no error for a tar that is cut off between two entries. */
	if (result == 0 && !is_layer(reading->kind) &&
	    archive_filter_bytes(archive, 0) == archive_read_header_position(archive))
		result = fail(err, "it is truncated: the end of the tar is missing; copy it again");
	unarchiver_close(reading->tar);
	return result < 0 ? -1 : stream_drain(ahead, err);
}

int tar_read_layer(struct stream *blob, enum tar_kind kind, const char *digest,
		   struct entry_sink *sink, struct error *err)
{
	bool by_diff_id = kind == TAR_LAYER_BY_DIFF_ID;
	auto_stream struct stream *stored =
		by_diff_id || !digest ? blob : stream_verified(blob, digest);
	auto_stream struct stream *plain = stream_decompressed(stored, err);
	struct unarchiver tar;
	struct reading reading = { kind, sink, &tar, false };

	if (plain && by_diff_id)
		plain = stream_verified(plain, digest);

	int result = plain ? read_entries(&reading, plain, err) : -1;

	/* Verify the digest after a failure too, as a wrong digest is the more accurate error. */
	if (!reading.sink_failed && !workers_cancelled() && stream_drain(stored, err) < 0)
		return -1;
	return result;
}
