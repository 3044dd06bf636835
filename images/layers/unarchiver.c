#include "images/layers/unarchiver.h"

static la_ssize_t feed(struct archive *archive, void *context, const void **data)
{
	struct unarchiver *self = context;
	struct chunk chunk;

	(void)archive;
	if (self->input_failed || self->input->read(self->input, &chunk, &self->input_error) < 0) {
		self->input_failed = true;
		return ARCHIVE_FATAL;
	}
	*data = chunk.data;
	return (la_ssize_t)chunk.size;
}

int unarchiver_open(struct unarchiver *self, struct archive *archive, struct stream *input,
		    struct error *err)
{
	*self = (struct unarchiver){ .archive = archive, .input = input };
	if (archive_read_open(archive, self, NULL, feed, NULL) != ARCHIVE_OK)
		return unarchiver_fail(self, err);
	return 0;
}

void unarchiver_close(struct unarchiver *self)
{
	archive_read_free(self->archive);
	self->archive = NULL;
}

int unarchiver_fail(const struct unarchiver *self, struct error *err)
{
	if (self->input_failed) {
		*err = self->input_error;
		return -1;
	}

	const char *words = archive_error_string(self->archive);

	return fail(err, "it is truncated or corrupt (%s); get it again",
		    words ? words : "unreadable data");
}

struct archive *unarchiver_new_tar(void)
{
	struct archive *archive = archive_read_new();

	archive_read_support_format_tar(archive);
	archive_read_support_format_empty(archive);
	return archive;
}

int unarchiver_next(struct unarchiver *self, struct archive_entry **header, struct error *err)
{
	int result = archive_read_next_header(self->archive, header);

	/* In the C locale a non-ASCII name causes a warning, but its bytes are kept. */
	if (result == ARCHIVE_OK || result == ARCHIVE_WARN)
		return 1;
	return result == ARCHIVE_EOF ? 0 : unarchiver_fail(self, err);
}
