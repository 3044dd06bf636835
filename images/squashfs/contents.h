/* A file of a squashfs as a stream. */
#pragma once

#include "images/layers/stream.h"
#include "images/squashfs/reader.h"

struct stream *squashfs_contents(struct squashfs_reader *reader, uint64_t file, const char *path);

/* For a failure of the reader at path. */
int squashfs_fail(const char *path, struct error *err);
