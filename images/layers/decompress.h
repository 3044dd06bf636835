/* Decompresses gzip with ISA-L, and zstd, xz and bzip2 with libarchive, going by magic bytes. */
#pragma once

#include "images/io/stream.h"

bool is_compressed(struct chunk head);

/* Uncompressed input passes through unchanged. The result does not own inner. */
struct stream *stream_decompressed(struct stream *inner, struct error *err);
