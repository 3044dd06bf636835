/* Copies a pack to the node's cache, in large parallel reads, while a job reads much of it. */
#pragma once

#include "images/mount/volumes.h"

/* Call this after replying to a read of the pack. */
void streaming_note_read(const struct image_request *request, struct volume *pack, size_t bytes);
