/* The input and the shared state of the steps that plan a job's devices. */
#pragma once

#include "launcher/devices/device.h"
#include "launcher/devices/hooks.h"
#include "launcher/devices/leases.h"
#include "launcher/devices/needs.h"
#include "launcher/project/project.h"
#include "launcher/request/context.h"
#include "launcher/request/request.h"

struct device_request {
	const struct device_options *options;
	const struct device_policy *policy;
	const struct context *context;
	const char *workdir;
	const char *job_id; /* for the leases; it may be NULL */
	bool dry_run;
};

struct job_devices {
	struct hooks hooks;
	struct oci_hook_files oci_files;
	struct needs needs;
	struct devices chosen;
	struct leases leases;
	const char *offer; /* how to ask for devices that the job could have had, or NULL */
};

/* Asks the hooks which devices the job's files need. image is the image's root, or NULL. */
int job_devices_ask_needs(const struct device_request *request, const char *image,
			  struct job_devices *devices, struct error *err);
/* Gives each hook the files for it that the command names, or else that its scripts name. */
void job_devices_name_files(const struct words *xclbins, struct project *project,
			    const struct plan *plan, struct hooks *hooks);
/* Ends the hooks' processes, and gives up the leases. */
void job_devices_release(struct job_devices *devices);
