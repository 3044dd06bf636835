/* Runs the hooks' verb usage while a job runs, and records the answers in each device's usage. */
#pragma once

#include "launcher/devices/device.h"
#include "runtime/base/json.h"
#include "runtime/host/processes.h"
#include "runtime/supervision/supervise.h"

struct sampler;

struct sampling {
	const struct devices *devices;
	struct LIST_OF(struct sampler *) samplers; /* one for each hook */
	struct processes helpers; /* the samplers' processes; the caller may add others */
	double started_at;
};

/* Returns a task that starts the hooks once the job is running. Its run is NULL if there is nothing
 * to sample. Unless for_each_rank is set, only the step's first rank on a device samples it. */
struct periodic_task sampling_prepare(struct sampling *self, struct devices *devices,
				      json_t *request, bool for_each_rank, int job_state);
void sampling_finish(struct sampling *self);
