/* Decides which devices are the job's when the scheduler gives only a count. */
#pragma once

#include "launcher/devices/device.h"
#include "launcher/request/context.h"
#include "launcher/schedulers/allocation.h"

/* This may query the scheduler, so the result is empty unless some device is on_request. */
struct resources grants_ask(const struct allocation *allocation, const struct devices *devices);
/*
 * Reads the leases, and marks the devices that the job has been granted. Returns the options with
 * the step's share of those devices in place of a --gpus or --fpgas that was not given.
 */
struct device_options grants_apply(const struct resources *resources,
				   const struct device_options *asked,
				   const struct context *context, struct devices *devices);
