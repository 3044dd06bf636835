/* A scheduler's names for GPUs and FPGAs, read back into berth's classes and models. */
#pragma once

#include "launcher/request/job_options.h"

/*
 * What resources, each NAME=COUNT as in fpga:u55c=1, hold of this class. device_names is the
 * config's. A model is the scheduler's word, which no hook need know.
 */
struct device_specs resources_of_class(const struct words *resources,
				       const struct words *device_names, const char *group);
