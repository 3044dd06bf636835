/* Which of the devices that the hooks listed a job gets. It knows no vendor. */
#pragma once

#include "launcher/devices/device.h"
#include "launcher/request.h"

/* Sets chosen. Without a flag for its kind, a device is chosen if a scheduler allotted it. */
int devices_choose(const struct request *request, bool scheduled, struct listing *listing,
		   struct error *err);
