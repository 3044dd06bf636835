#include "hooks/nvidia/nvml.h"

#include <dlfcn.h>

#include "hooks/nvidia/driver.h"
#include "runtime/base/text.h"

enum { TEXT_SIZE = 96 };

struct memory {
	unsigned long long total, free, used;
};

struct memory_v2 {
	unsigned version; /* the struct's size, with 2 in the top byte */
	unsigned long long total, reserved, free, used;
};

struct utilization {
	unsigned gpu, memory;
};

/* Each function returns 0 on success. */
static struct {
	int (*Init_v2)(void);
	int (*DeviceGetHandleByUUID)(const char *, void **);
	int (*DeviceGetMemoryInfo)(void *, struct memory *);
	int (*DeviceGetMemoryInfo_v2)(void *, struct memory_v2 *); /* NULL with driver 470 */
	int (*DeviceGetUtilizationRates)(void *, struct utilization *);
	int (*DeviceGetMaxMigDeviceCount)(void *, unsigned *);
	int (*DeviceGetMigDeviceHandleByIndex)(void *, unsigned, void **);
	int (*DeviceGetGpuInstanceId)(void *, unsigned *);
	int (*DeviceGetComputeInstanceId)(void *, unsigned *);
	int (*DeviceGetUUID)(void *, char *, unsigned);
	int (*DeviceGetName)(void *, char *, unsigned);
} nvml;

#define LOAD(function) ((nvml.function = dlsym(library, "nvml" #function)) != NULL)

static bool start(void)
{
	const char *version = driver_version(),
		   *directory = version ? driver_directory(version) : NULL;
	void *library =
		directory ? dlopen(format("%s/libnvidia-ml.so.%s", directory, version), RTLD_NOW)
			  : NULL;

	if (!library)
		return false;
	(void)LOAD(DeviceGetMemoryInfo_v2);
	return LOAD(Init_v2) && LOAD(DeviceGetHandleByUUID) && LOAD(DeviceGetMemoryInfo) &&
	       LOAD(DeviceGetUtilizationRates) && LOAD(DeviceGetMaxMigDeviceCount) &&
	       LOAD(DeviceGetMigDeviceHandleByIndex) && LOAD(DeviceGetGpuInstanceId) &&
	       LOAD(DeviceGetComputeInstanceId) && LOAD(DeviceGetUUID) && LOAD(DeviceGetName) &&
	       nvml.Init_v2() == 0;
}

static void *handle_of(const char *uuid)
{
	static enum { UNTRIED, STARTED, FAILED } state;
	void *gpu;

	if (state == UNTRIED)
		state = start() ? STARTED : FAILED;
	return state == STARTED && nvml.DeviceGetHandleByUUID(uuid, &gpu) == 0 ? gpu : NULL;
}

static uint64_t memory_of(void *device)
{
	struct memory memory;

	return device && nvml.DeviceGetMemoryInfo(device, &memory) == 0 ? memory.total : 0;
}

uint64_t nvml_memory(const char *gpu_uuid)
{
	return memory_of(handle_of(gpu_uuid));
}

int nvml_load(const char *uuid)
{
	void *device = handle_of(uuid);
	struct utilization rates;

	return device && nvml.DeviceGetUtilizationRates(device, &rates) == 0 ? (int)rates.gpu : -1;
}

/* The first version adds what the driver reserves for itself, which nvidia-smi leaves out. */
long long nvml_memory_used(const char *uuid)
{
	void *device = handle_of(uuid);
	struct memory_v2 newer = { .version = sizeof newer | 2 << 24 };
	struct memory memory;

	if (device && nvml.DeviceGetMemoryInfo_v2 &&
	    nvml.DeviceGetMemoryInfo_v2(device, &newer) == 0)
		return (long long)newer.used;
	return device && nvml.DeviceGetMemoryInfo(device, &memory) == 0 ? (long long)memory.used
									: -1;
}

struct slices nvml_slices(const char *gpu_uuid)
{
	void *gpu = handle_of(gpu_uuid), *device;
	struct slices slices = { 0 };
	unsigned count;

	if (!gpu || nvml.DeviceGetMaxMigDeviceCount(gpu, &count) != 0)
		return slices;
	for (unsigned i = 0; i < count; i++) {
		char *uuid = allocate_permanent(TEXT_SIZE), *name = allocate_permanent(TEXT_SIZE);
		struct slice slice = { uuid, .name = name };

		if (nvml.DeviceGetMigDeviceHandleByIndex(gpu, i, &device) != 0 ||
		    nvml.DeviceGetUUID(device, uuid, TEXT_SIZE) != 0 ||
		    nvml.DeviceGetName(device, name, TEXT_SIZE) != 0 ||
		    nvml.DeviceGetGpuInstanceId(device, &slice.gpu_instance) != 0 ||
		    nvml.DeviceGetComputeInstanceId(device, &slice.compute_instance) != 0)
			continue;
		slice.memory_bytes = memory_of(device);
		list_add(&slices, slice);
	}
	return slices;
}
