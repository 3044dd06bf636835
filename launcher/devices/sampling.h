/* Runs the hooks' verb usage beside a job, and records what they answer in the devices' usage. */
#pragma once

#include "launcher/devices/device.h"
#include "runtime/base/json.h"
#include "runtime/host/processes.h"
#include "runtime/supervision/supervise.h"

struct sampler;

struct sampling {
	const struct devices *devices;
	struct LIST_OF(struct sampler *) samplers; /* one for each hook */
	struct processes helpers;		   /* their processes; the caller may add others */
	double started_at;
};

/*
 * Starts nothing: the task does that once the job is under way. Its run is NULL if there is nothing
 * to sample. Unless for_each_rank, a device is left to the rank of the step that had it first.
 */
struct periodic_task sampling_prepare(struct sampling *self, struct devices *devices,
				      json_t *request, bool for_each_rank, int job_state);
void sampling_finish(struct sampling *self);
