/* Lists all of the node's devices in detail, for berth device and berth doctor. */
#pragma once

#include "launcher/devices/device.h"
#include "launcher/devices/hooks.h"
#include "launcher/request/context.h"

struct device_discovery {
	struct hooks hooks;
	struct device_inventory inventory;
};

/* A hook that fails is noted in the inventory, and does not hide the other hooks' devices. */
int devices_discover(const struct device_options *asked, const struct context *context,
		     const char *workdir, struct device_discovery *discovery, struct error *err);
