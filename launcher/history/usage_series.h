/* A job's use of memory, CPUs and GPUs over time, in a fixed number of equal spans. */
#pragma once

#include "launcher/devices/device.h"
#include "runtime/base/json.h"
#include "runtime/supervision/usage_meter.h"

enum { USAGE_SPANS = 60 };

/* A zeroed value is an empty series. */
struct usage_series {
	unsigned doublings; /* a span lasts one second, doubled this often */
	size_t count;
	struct usage_span {
		double seconds, cpu_seconds;
		double gpu_seconds, gpu_load; /* the load is in percent, times seconds */
		uint64_t memory_bytes, gpu_memory_bytes;
	} spans[USAGE_SPANS];
	double age, cpu_seconds; /* at the last reading */
};

void usage_series_add(struct usage_series *self, double age, struct usage_reading reading,
		      const struct devices *devices);
/* Each span has its peaks of memory, and its mean loads. Returns null for an empty series. */
json_t *usage_series_to_json(const struct usage_series *self);
