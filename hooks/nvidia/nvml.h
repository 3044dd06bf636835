/* What only the driver's own management library can tell. Without it, the answers are empty. */
#pragma once

#include <stdint.h>

#include "runtime/base/memory.h"

struct slice {
	const char *uuid, *name;
	unsigned gpu_instance, compute_instance;
	uint64_t memory_bytes;
};

struct slices LIST_OF(struct slice);

struct slices nvml_slices(const char *gpu_uuid);
uint64_t nvml_memory(const char *gpu_uuid);
