/* Queries NVML, the driver's management library. If NVML is missing, the results are empty. */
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

/*
 * These query a GPU or a slice, and allocate nothing. They return -1 if NVML has no figure, as for
 * a slice's load.
 */
int nvml_load(const char *uuid);
long long nvml_memory_used(const char *uuid);
