/*
 * Stands in for libcuda and NVML, and with -DLISTING is a program that lists what libcuda sees.
 * It follows NVIDIA's headers, and so checks berth only against our reading of those.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef LISTING

int main(void)
{
	void *cuda = dlopen("libcuda.so", RTLD_NOW);
	const char *(*describe)(void) = cuda ? dlsym(cuda, "describe") : NULL;

	return puts(describe ? describe() : dlerror()) < 0;
}

#else

#ifndef VERSION
#define VERSION "0"
#endif

struct gpu {
	const char *uuid, *node, *name;
	unsigned long long memory;
	unsigned instance;
};

static struct gpu gpus[] = {
	{ "GPU-11111111-2222-3333-4444-555555555555", "/dev/nvidia2", "NVIDIA L40", 45ULL << 30,
	  0 },
	{ "GPU-aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee", "/dev/nvidia0", "NVIDIA GeForce RTX 3080 Ti",
	  12ULL << 30, 0 },
	{ "GPU-99999999-8888-7777-6666-555555555555", "", "NVIDIA A100-SXM4-40GB", 40ULL << 30, 0 },
	{ "MIG-01010101-0202-0303-0404-050505050505", "/dev/nvidia-caps/nvidia-cap148",
	  "NVIDIA A100-SXM4-40GB MIG 3g.20gb", 20ULL << 30, 1 },
	{ "MIG-06060606-0707-0808-0909-0a0a0a0a0a0a", "/dev/nvidia-caps/nvidia-cap202",
	  "NVIDIA A100-SXM4-40GB MIG 1g.5gb", 5ULL << 30, 7 },
};

enum { GPU_COUNT = sizeof gpus / sizeof *gpus, FIRST_SLICE = 3 };

/* Finds the GPUs whose nodes exist and that the variable names, by UUID or by index among them. */
static int visible(struct gpu **found)
{
	const char *names = getenv("CUDA_VISIBLE_DEVICES");
	int count = 0, index = '0';

	for (struct gpu *gpu = gpus; gpu < gpus + GPU_COUNT; gpu++) {
		if (access(gpu->node, R_OK) < 0)
			continue;
		if (!names ||
		    (strchr(names, '-') ? strstr(names, gpu->uuid) : strchr(names, index)))
			found[count++] = gpu;
		index++;
	}
	return count;
}

const char *describe(void)
{
	static char text[256] = VERSION;
	struct gpu *found[GPU_COUNT];

	for (int i = 0, count = visible(found); i < count; i++)
		snprintf(text + strlen(text), 16, " %.8s", found[i]->uuid);
	return text;
}

int cuInit(unsigned flags)
{
	return access("/dev/nvidiactl", R_OK) || access("/dev/nvidia-uvm", R_OK) ? 999 : 0;
}
int cuGetErrorString(int status, const char **text)
{
	return *text = "unknown error", 0;
}
int cuDeviceGetCount(int *count)
{
	return *count = visible((struct gpu *[GPU_COUNT]){ 0 }), 0;
}
int cuDeviceGet(int *device, int index)
{
	return *device = index, 0;
}
int cuCtxCreate_v2(void **context, unsigned flags, int device)
{
	return *context = gpus, 0;
}
int cuMemAlloc_v2(unsigned long long *address, size_t size)
{
	return *address = (uintptr_t)malloc(size), 0;
}
int cuMemcpyHtoD_v2(unsigned long long to, const void *from, size_t size)
{
	return !memcpy((void *)to, from, size);
}

int cuMemcpyDtoH_v2(void *to, unsigned long long from, size_t size)
{
	return !memcpy(to, (void *)from, size - (getenv("FAKE_NODE_CORRUPT") != NULL));
}

int cuDeviceGetUuid_v2(unsigned char *bytes, int device)
{
	struct gpu *found[GPU_COUNT];

	if (device >= visible(found))
		return 101;
	for (const char *digits = found[device]->uuid + 4; *digits;
	     digits += digits[2] == '-' ? 3 : 2)
		*bytes++ = (unsigned char)strtoul((char[]){ digits[0], digits[1], 0 }, NULL, 16);
	return 0;
}

int cuDeviceGetUuid(unsigned char *bytes, int device)
{
	return cuDeviceGetUuid_v2(bytes, device);
}

int nvmlInit_v2(void)
{
	return 0;
}
/* From 510 on, a driver reserves some hundred MiB of a card, and counts them as used here. */
#define RESERVED (512ULL << 20)
int nvmlDeviceGetMemoryInfo(const struct gpu *gpu, unsigned long long total_free_used[3])
{
	total_free_used[0] = gpu->memory;
	total_free_used[2] = gpu->memory / 5 + RESERVED;
	total_free_used[1] = total_free_used[0] - total_free_used[2];
	return 0;
}
/* 25 is NVML_ERROR_ARGUMENT_VERSION_MISMATCH. */
int nvmlDeviceGetMemoryInfo_v2(const struct gpu *gpu,
			       unsigned long long version_total_reserved_free_used[5])
{
	unsigned long long *out = version_total_reserved_free_used;

	out[1] = gpu->memory;
	out[2] = RESERVED;
	out[4] = gpu->memory / 5;
	out[3] = out[1] - out[2] - out[4];
	return (unsigned)out[0] == 0x02000028 ? 0 : 25;
}
/* 3 is NVML_ERROR_NOT_SUPPORTED, which is what a MIG slice gives. */
int nvmlDeviceGetUtilizationRates(const struct gpu *gpu, unsigned gpu_and_memory[2])
{
	return gpu->instance ? 3 : (gpu_and_memory[0] = 73, gpu_and_memory[1] = 20, 0);
}
int nvmlDeviceGetMaxMigDeviceCount(const struct gpu *gpu, unsigned *count)
{
	return *count = 7, 0;
}
int nvmlDeviceGetGpuInstanceId(const struct gpu *gpu, unsigned *id)
{
	return *id = gpu->instance, 0;
}
int nvmlDeviceGetComputeInstanceId(const struct gpu *gpu, unsigned *id)
{
	return *id = 0, 0;
}
int nvmlDeviceGetUUID(const struct gpu *gpu, char *text, unsigned size)
{
	return snprintf(text, size, "%s", gpu->uuid) < 0;
}
int nvmlDeviceGetName(const struct gpu *gpu, char *text, unsigned size)
{
	return snprintf(text, size, "%s", gpu->name) < 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct gpu **gpu)
{
	for (*gpu = gpus; *gpu < gpus + GPU_COUNT; ++*gpu)
		if (strcmp((*gpu)->uuid, uuid) == 0)
			return 0;
	return 6;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const struct gpu *gpu, unsigned index, struct gpu **slice)
{
	return FIRST_SLICE + index < GPU_COUNT ? *slice = &gpus[FIRST_SLICE + index], 0 : 6;
}

#endif
