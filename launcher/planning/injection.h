/* Has the hooks put the chosen devices, and their libraries, into the plan. */
#pragma once

#include "launcher/devices/hooks.h"
#include "launcher/planning/job_devices.h"
#include "runtime/plan/outcome.h"

/* The plan must have its image and its environment. If starts_here is set, this process will start
 * the job, so the image's server may be started early. *refusal is set if FUSE caused the
 * failure. */
int plan_injection(const struct device_request *request, bool starts_here, struct plan *plan,
		   struct job_devices *devices, enum refusal *refusal, struct error *err);
/* Adds the site's OCI hooks whose conditions hold. The plan must have its command. */
int plan_oci_hooks(const struct device_request *request, const struct oci_hook_files *files,
		   bool has_binds, struct plan *plan, struct error *err);
