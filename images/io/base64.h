/* Base64 with padding and the standard alphabet. Results are permanent. */
#pragma once

#include "runtime/base/file.h"

const char *base64_encode(const void *data, size_t size);
/* Returns false if text is NULL or malformed. */
bool base64_decode(const char *text, struct bytes *decoded);
