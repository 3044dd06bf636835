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

/* Of a GPU or a slice; -1 if NVML does not tell, as for a slice's load. They allocate nothing. */
int nvml_load(const char *uuid);
long long nvml_memory_used(const char *uuid);
