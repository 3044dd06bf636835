/* An LZO1X decoder. libsquashfs leaves LZO out because liblzo2 is under the GPL; so do we. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The size of the result, or -1 if the input is corrupt or the result does not fit. */
ssize_t lzo_decode(const uint8_t *input, size_t size, uint8_t *output, size_t room);
