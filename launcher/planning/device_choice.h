/* Asks the hooks which devices there are, and chooses those of the job. */
#pragma once

#include "launcher/planning/job_devices.h"
#include "launcher/project/project.h"

/* Finds the hooks, and starts those that will be asked, so that they load while planning goes on.
 */
int plan_device_hooks(const struct device_request *request, struct job_devices *devices,
		      struct error *err);
/* Chooses the devices and leases them. The plan needs its mounts, and gets any --device PATH. */
int plan_device_choice(const struct device_request *request, struct project *project,
		       struct plan *plan, struct job_devices *devices, struct error *err);
