/* Gives the job an XRT that matches the driver: the image's, or else the host's. */
#pragma once

#include "runtime/base/json.h"

/* If no XRT can be supplied, an image without XRT is refused only for XRT_TO_LOAD. */
enum xrt_purpose { XRT_OPTIONAL, XRT_TO_LOAD, XRT_TO_EMULATE };

/* driver is the version of the kernel driver, or NULL. */
int xrt_inject(const json_t *request, const char *driver, enum xrt_purpose purpose, json_t *answer,
	       struct error *err);
