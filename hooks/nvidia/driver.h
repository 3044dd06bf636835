/* The driver's files on the host, which must match the version of the loaded kernel module. */
#pragma once

#include "runtime/base/json.h"

#define DRIVER_PROC "/proc/driver/nvidia"

/* Returns the version of the loaded kernel module, or NULL if no driver is loaded. */
const char *driver_version(void);
/* Returns the directory of the driver's libraries, or NULL. */
const char *driver_directory(const char *version);

/* Set may_use_compat if the GPUs can work with a newer libcuda from the image. */
int driver_inject(const json_t *request, const char *version, bool may_use_compat, json_t *answer,
		  struct error *err);
