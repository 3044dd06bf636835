/* The JSON values that the plan of --dry-run and the report of --report have in common. */
#pragma once

#include "launcher/datasets/site_datasets.h"
#include "launcher/devices/device.h"
#include "launcher/planning/planner.h"
#include "launcher/schedulers/allocation.h"
#include "runtime/base/json.h"

json_t *image_to_json(const struct planned_job *job);
json_t *limits_to_json(const struct limits *limits);
json_t *allocation_to_json(const struct allocation *allocation);
json_t *devices_to_json(const struct devices *devices, bool with_usage);
json_t *datasets_to_json(const struct datasets *datasets);
/* Formats an object with a line for each entry, so that it reads like a table and suits grep. */
const char *json_as_lines(json_t *document);
