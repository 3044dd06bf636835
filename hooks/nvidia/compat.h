/* The newer libcuda that an image may carry, for drivers older than its CUDA. */
#pragma once

#include "hooks/shared/libraries.h"

/*
 * Puts it before the host's if it suits the driver, and then returns its path. One that does not
 * suit, but that the image's LD_LIBRARY_PATH would force on the job, is hidden.
 */
const char *compat_apply(struct system *image, const char *driver, bool supported, json_t *answer);
