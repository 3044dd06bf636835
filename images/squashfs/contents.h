/* Reads a file inside a squashfs as a stream. */
#pragma once

#include "images/io/stream.h"
#include "images/squashfs/reader.h"

struct stream *squashfs_contents(struct squashfs_reader *reader, uint64_t file, const char *path);

/* Sets err for a failure to read path from a squashfs, and returns -1. */
int squashfs_fail(const char *path, struct error *err);
