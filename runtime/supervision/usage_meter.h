/* Measures a running job's memory and CPU time, whenever a periodic task asks. */
#pragma once

#include "runtime/supervision/supervise.h"

/* The runtime points this at the job before it runs any task. */
struct usage_meter {
	struct supervision *watch;
};

struct usage_reading {
	double cpu_seconds; /* since the job's start */
	uint64_t memory_bytes;
};

struct usage_reading usage_meter_read(const struct usage_meter *meter);
