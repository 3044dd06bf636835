/* gzip through ISA-L; zstd, xz and bzip2 through libarchive. Told apart by content. */
#pragma once

#include "images/layers/stream.h"

bool is_compressed(struct chunk head);

/* Plain bytes pass through. Does not own inner. */
struct stream *stream_decompressed(struct stream *inner, struct error *err);
