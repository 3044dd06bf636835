/* A second thread for one layer: it fetches, hashes and inflates while the first writes files. */
#pragma once

#include "images/layers/stream.h"

/* Does not own inner, which must be left alone until the result is closed. */
struct stream *stream_read_ahead(struct stream *inner);
