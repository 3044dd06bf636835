/* Translates a scheduler's names for GPUs and FPGAs into berth's classes and models. */
#pragma once

#include "launcher/request/job_options.h"

/* Returns the resources of this class. Each resource is NAME=COUNT, as in fpga:u55c=1, and
 * device_names comes from the config. A model is the scheduler's word, which the hooks may not
 * know. */
struct device_specs resources_of_class(const struct words *resources,
				       const struct words *device_names, const char *device_class);
