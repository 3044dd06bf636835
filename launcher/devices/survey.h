/* Lists all of the node's devices in detail, for berth device and berth doctor. */
#pragma once

#include "launcher/devices/device.h"
#include "launcher/devices/hooks.h"
#include "launcher/request/context.h"

struct device_survey {
	struct hooks hooks;
	struct listing listing;
};

/* A hook that fails is noted in the inventory, and does not hide the other hooks' devices. */
int devices_survey(const struct device_options *asked, const struct context *context,
		   const char *workdir, struct device_survey *survey, struct error *err);
