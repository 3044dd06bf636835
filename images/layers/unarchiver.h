/* Lets libarchive read from a struct stream and report failures in a struct error. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "images/io/stream.h"

struct unarchiver {
	struct archive *archive;
	struct stream *input; /* borrowed */
	bool input_failed;
	struct error input_error;
};

/* Takes ownership of archive, whose formats and filters are set. Close self even on failure. */
int unarchiver_open(struct unarchiver *self, struct archive *archive, struct stream *input,
		    struct error *err);
void unarchiver_close(struct unarchiver *self);

/* Sets err after a libarchive failure: to the input's error if any, else to libarchive's text. */
int unarchiver_fail(const struct unarchiver *self, struct error *err);

/* Returns a libarchive reader that accepts only tar. */
struct archive *unarchiver_new_tar(void);
/* Returns 1 with the next header, or 0 at the end. */
int unarchiver_next(struct unarchiver *self, struct archive_entry **header, struct error *err);
