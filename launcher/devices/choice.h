/* Which of the devices that the hooks listed a job gets. It knows no vendor. */
#pragma once

#include "launcher/devices/devices.h"

/* Sets chosen. Without a flag for its kind, a device is chosen if a scheduler allotted it. */
int devices_choose(const struct request *request, bool scheduled, struct devices *devices,
		   struct error *err);

/* For KIND=ID as against PATH. */
bool device_is_named_by_kind(const char *word);
