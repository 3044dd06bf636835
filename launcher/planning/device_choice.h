/* Asks the hooks which devices there are, and chooses the job's devices. */
#pragma once

#include "launcher/planning/job_devices.h"
#include "launcher/project/project.h"

/* Finds the hooks and starts those that will be asked, so that they load during planning. */
int plan_device_hooks(const struct device_request *request, struct job_devices *devices,
		      struct error *err);
/* Chooses and leases the devices, and adds any --device PATH. The plan must have its mounts. */
int plan_device_choice(const struct device_request *request, struct project *project,
		       struct plan *plan, struct job_devices *devices, struct error *err);
