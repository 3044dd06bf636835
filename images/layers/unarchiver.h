/* libarchive, reading from one of our streams and failing with one of our errors. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "images/layers/stream.h"

struct unarchiver {
	struct archive *archive;
	struct stream *input; /* borrowed */
	bool input_failed;
	struct error input_error;
};

/* Takes archive over, whose formats and filters are set. Close it even after a failure. */
int unarchiver_open(struct unarchiver *self, struct archive *archive, struct stream *input,
		    struct error *err);
void unarchiver_close(struct unarchiver *self);

/* After libarchive has failed: the input's error if that is the cause, else its own words. */
int unarchiver_fail(const struct unarchiver *self, struct error *err);

/* An archive that reads tar and nothing else. */
struct archive *unarchiver_new_tar(void);
/* Returns 1 with the next header, or 0 at the end. */
int unarchiver_next(struct unarchiver *self, struct archive_entry **header, struct error *err);
