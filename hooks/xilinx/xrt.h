/* Gives the job an XRT that matches the driver: the image's, or else the host's. */
#pragma once

#include "runtime/base/json.h"

/* driver is its version, or NULL. Unless required, an image that can have no XRT is only warned. */
int xrt_provide(const json_t *request, const char *driver, bool required, json_t *answer,
		struct error *err);
