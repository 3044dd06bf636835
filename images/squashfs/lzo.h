/* An LZO1X decoder. Like libsquashfs, berth does not link liblzo2 because it is under the GPL. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns the decoded size, or -1 if the input is corrupt or the result does not fit. */
ssize_t lzo_decode(const uint8_t *input, size_t size, uint8_t *output, size_t room);
