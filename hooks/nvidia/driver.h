/* The driver's own files on the host, which have to be of the loaded module's very version. */
#pragma once

#include "runtime/base/json.h"

/* Where its libraries are, or NULL. */
const char *driver_directory(const char *version);

/* may_use_compat: the GPUs can work with a newer libcuda that the image brings. */
int driver_lend(const json_t *request, const char *version, bool may_use_compat, json_t *answer,
		struct error *err);
