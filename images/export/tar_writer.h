/* Writes entries as a tar, with OCI's whiteouts. The same entries give the same bytes. */
#pragma once

#include <archive.h>

#include "images/layers/layer.h"

struct tar_writer {
	struct entry_sink sink;
	/* Takes the bytes of the tar. Failure is in errno. */
	int (*output)(void *context, const void *data, size_t size);
	void *context;
	struct archive *archive;
	int output_failure;
	uint64_t bytes; /* of the files so far */
	int64_t newest; /* the latest mtime so far */
};

/* The caller has set output and context. It closes the writer even after a failure. */
int tar_writer_open(struct tar_writer *self, struct error *err);
int tar_writer_finish(struct tar_writer *self, struct error *err);
void tar_writer_close(struct tar_writer *self);
