#include "hooks/probe/cuda.h"

#include <stdio.h>
#include <string.h>

#define PYTHON_PACKAGES "/{usr,usr/local,opt/*,opt/*/envs/*}/lib/python3*/*-packages"
#define TOOLKIT_PLACES                                                                             \
	"{/usr/local/cuda*/lib64,/usr/lib/*-linux-gnu,/opt/*/lib," PYTHON_PACKAGES                 \
	"/nvidia/*/lib}/libcudart.so.*"

static void *cuda;

static void check(int status, const char *call)
{
	IMPORT(cuda, int, cuGetErrorString, (int, const char **));
	const char *text = NULL;

	if (!status)
		return;
	cuGetErrorString(status, &text);
	conclude(FAILED, "%s: error %d, %s", call, status,
		 text ? text : "which CUDA does not know");
}

static int only_device(void)
{
	if (!(cuda = library_open("libcuda.so.1", "")))
		conclude(FAILED, "the image's loader does not find libcuda.so.1");

	IMPORT(cuda, int, cuInit, (unsigned));
	IMPORT(cuda, int, cuDeviceGetCount, (int *));
	IMPORT(cuda, int, cuDeviceGet, (int *, int));
	int count, device;

	check(cuInit(0), "cuInit");
	check(cuDeviceGetCount(&count), "cuDeviceGetCount");
	if (count != 1)
		conclude(FAILED, "CUDA sees %d GPUs, and not one", count);
	check(cuDeviceGet(&device, 0), "cuDeviceGet");
	return device;
}

void cuda_sees(char **arguments)
{
	int device = only_device();
	const char *wanted = arguments[0];
	bool is_slice = strncmp(wanted, "MIG-", 4) == 0;
	/* The first version gives a slice its parent's UUID, and old drivers lack _v2. */
	int (*get_uuid)(unsigned char *, int) =
		library_function(cuda, is_slice ? "cuDeviceGetUuid_v2" : "cuDeviceGetUuid");
	unsigned char bytes[16];
	char uuid[48], *end = stpcpy(uuid, is_slice ? "MIG-" : "GPU-");

	check(get_uuid(bytes, device), "cuDeviceGetUuid");
	for (unsigned i = 0; i < sizeof bytes; i++)
		end += snprintf(end, 4, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x",
				bytes[i]);
	if (strcmp(wanted, "-") == 0)
		conclude(NOT_RUN, "CUDA sees %s alone, but the driver gave no UUID to compare",
			 uuid);
	conclude(strcmp(uuid, wanted) == 0 ? PASSED : FAILED, "CUDA sees %s alone", uuid);
}

void cuda_toolkit(char **arguments)
{
	void *toolkit = library_open("libcudart.so", TOOLKIT_PLACES);

	(void)arguments;
	if (!toolkit)
		conclude(NOT_RUN, "the image has no CUDA toolkit: libcudart was not found");

	IMPORT(toolkit, int, cudaGetDeviceCount, (int *));
	IMPORT(toolkit, int, cudaRuntimeGetVersion, (int *));
	IMPORT(toolkit, const char *, cudaGetErrorString, (int));
	int count, version = 0, status = cudaGetDeviceCount(&count);

	if (status)
		conclude(FAILED, "the image's CUDA: %s", cudaGetErrorString(status));
	cudaRuntimeGetVersion(&version);
	conclude(PASSED, "the image's CUDA %d.%d accepts the driver", version / 1000,
		 version % 1000 / 10);
}

void cuda_copies(char **arguments)
{
	int device = only_device();
	IMPORT(cuda, int, cuCtxCreate_v2, (void **, unsigned, int));
	IMPORT(cuda, int, cuMemAlloc_v2, (unsigned long long *, size_t));
	IMPORT(cuda, int, cuMemcpyHtoD_v2, (unsigned long long, const void *, size_t));
	IMPORT(cuda, int, cuMemcpyDtoH_v2, (void *, unsigned long long, size_t));
	unsigned long long on_device;
	void *context;

	(void)arguments;
	check(cuCtxCreate_v2(&context, 0, device), "cuCtxCreate");
	check(cuMemAlloc_v2(&on_device, PATTERN_SIZE), "cuMemAlloc");
	check(cuMemcpyHtoD_v2(on_device, pattern_sent, PATTERN_SIZE), "copy to the GPU");
	check(cuMemcpyDtoH_v2(pattern_received, on_device, PATTERN_SIZE), "copy from the GPU");
	pattern_compare();
}
