/* Keeps the load and memory of a job's devices in shared memory, where berth ps reads them. */
#pragma once

#include "launcher/devices/device.h"
#include "runtime/base/json.h"
#include "runtime/state/job_state.h"

/* Gives each device a usage, and records the memory in the job's state. On failure, usage stays
 * NULL. */
void usage_share(struct devices *devices, int job_state);
void usage_record(struct device_usage *usage, const json_t *sample, double age_seconds);

/* Reads another berth's figures, one for each "device" entry in its job state; or returns NULL. */
const struct device_usage *usage_of_job(const struct job_state *job);

/* usage is NULL for a device that was not sampled, and the figures are then null. */
json_t *usage_summary_to_json(const struct device_usage *usage);
json_t *usage_present_to_json(const struct device_usage *usage);
/* NULL if no figure is known. */
const char *usage_present_to_text(const struct device_usage *usage);
/* Whether the device was sampled until about the end of the job, and never had any load. */
bool usage_was_idle(const struct device_usage *usage, double wall_seconds);
