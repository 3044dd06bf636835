/*
 * Reads a stream on a second thread. For a layer, that thread fetches, hashes and inflates while
 * the first thread writes files.
 */
#pragma once

#include "images/io/stream.h"

/* The result does not own inner. The caller must not use inner until the result is closed. */
struct stream *stream_read_ahead(struct stream *inner);
