/* The newer libcuda that an image may carry, for drivers older than its CUDA. */
#pragma once

#include "hooks/shared/libraries.h"

/*
 * If the image's libcuda suits the driver, puts it before the host's and returns its path. An
 * unsuitable libcuda is hidden if the image's LD_LIBRARY_PATH would force it on the job.
 */
const char *compat_apply(struct system *image, const char *driver, bool supported, json_t *answer);
