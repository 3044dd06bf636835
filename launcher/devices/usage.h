/* How a job's devices are used. The figures are in shared memory, where berth ps reads them too. */
#pragma once

#include "launcher/devices/device.h"
#include "runtime/base/json.h"
#include "runtime/state/job_state.h"

/* Gives each device its usage, and tells the posting. They have none if that fails. */
void usage_share(struct devices *devices, int job_state);
void usage_record(struct device_usage *usage, const json_t *sample, double age_seconds);

/* Of another berth's job, one for each of its facts "device"; or NULL. */
const struct device_usage *usage_of_job(const struct job_state *job);

/* It takes NULL for a device that was not sampled, and then gives nulls. */
json_t *usage_summary_to_json(const struct device_usage *usage);
json_t *usage_present_to_json(const struct device_usage *usage);
/* NULL if no figure is known. */
const char *usage_present_to_text(const struct device_usage *usage);
/* Whether it was sampled to about the end of a job of this length, and never had any load. */
bool usage_was_idle(const struct device_usage *usage, double wall_seconds);
