/* Chooses a job's devices among those that the hooks listed, without knowing any vendor. */
#pragma once

#include "launcher/devices/device.h"

/* For a scheduler that says how many devices of a class the job has, but not which. Marks that many
 * as granted, and the rest as not allotted. is_counted says that the scheduler manages this class
 * on the node, even if this job has none. */
void devices_grant(const struct device_options *asked, const char *device_class,
		   const struct device_specs *counts, bool is_counted, struct devices *devices);
/* Returns the step's request if it is for fewer devices than were granted. Otherwise the result's
 * text is NULL. */
struct device_spec devices_share_of_step(const char *device_class,
					 const struct device_specs *counts,
					 const struct devices *devices);
/* Sets chosen, preferring free devices. If no option mentions a device's kind, the device is chosen
 * if a scheduler allotted it. */
int devices_choose(const struct device_options *asked, bool scheduled,
		   struct device_inventory *inventory, struct error *err);
/* Fails if another job uses one of this job's FPGAs, and warns if it uses one of its GPUs. */
int devices_check_sharing(bool scheduled, const struct devices *devices, struct error *err);
