/* Gives the job an XRT that matches the driver: the image's, or else the host's. */
#pragma once

#include "runtime/base/json.h"

/* An image that can have no XRT is refused only if the job has an xclbin to load. */
enum xrt_purpose { XRT_IN_CASE, XRT_TO_LOAD, XRT_TO_EMULATE };

/* driver is its version, or NULL. */
int xrt_provide(const json_t *request, const char *driver, enum xrt_purpose purpose, json_t *answer,
		struct error *err);
