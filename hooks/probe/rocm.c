#include "hooks/probe/rocm.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define PLACES                                                                                     \
	"{/opt/rocm*/lib*,/{usr,usr/local,opt/*,opt/*/envs/*}/lib/python3*/*-packages/torch/lib}/" \
	"libhsa-runtime64.so*"

/* From hsa.h and hsa_ext_amd.h, where a handle is a struct of one uint64_t. */
enum { AGENT_DEVICE = 17, AGENT_BDF = 0xa006, AGENT_DOMAIN = 0xa00f, DEVICE_GPU = 1 };
enum {
	REGION_SEGMENT = 0,
	REGION_FLAGS = 1,
	REGION_MAY_ALLOCATE = 5,
	SEGMENT_GLOBAL = 0,
	COARSE_GRAINED = 4
};

typedef int visitor(uint64_t handle, void *context);

static void *hsa;
static uint64_t gpu, memory;
static unsigned gpu_count;

static void check(int status, const char *call)
{
	IMPORT(hsa, int, hsa_status_string, (int, const char **));
	const char *text = "an unknown error";

	if (!status)
		return;
	hsa_status_string(status, &text);
	conclude(FAILED, "%s: %s", call, text);
}

static uint32_t information(const char *function, uint64_t handle, int attribute)
{
	int (*get)(uint64_t, int, void *) = library_function(hsa, function);
	uint32_t value = 0;

	get(handle, attribute, &value);
	return value;
}

static int visit_agent(uint64_t agent, void *context)
{
	(void)context;
	if (information("hsa_agent_get_info", agent, AGENT_DEVICE) == DEVICE_GPU) {
		gpu = agent;
		gpu_count++;
	}
	return 0;
}

static void start(void)
{
	if (!(hsa = library_open("libhsa-runtime64.so.1", PLACES)))
		conclude(NOT_RUN, "the image has no ROCm: libhsa-runtime64 was not found");

	IMPORT(hsa, int, hsa_init, (void));
	IMPORT(hsa, int, hsa_iterate_agents, (visitor *, void *));

	check(hsa_init(), "hsa_init");
	check(hsa_iterate_agents(visit_agent, NULL), "hsa_iterate_agents");
	if (gpu_count != 1)
		conclude(FAILED, "ROCm sees %u GPUs, and not one", gpu_count);
}

void rocm_sees(char **arguments)
{
	char address[32];

	start();

	uint32_t place = information("hsa_agent_get_info", gpu, AGENT_BDF);

	snprintf(address, sizeof address, "%04x:%02x:%02x.%x",
		 information("hsa_agent_get_info", gpu, AGENT_DOMAIN), place >> 8 & 0xff,
		 place >> 3 & 0x1f, place & 7);
	conclude(strcmp(address, arguments[0]) == 0 ? PASSED : FAILED, "ROCm sees %s alone",
		 address);
}

static int visit_region(uint64_t region, void *context)
{
	(void)context;
	if (!memory &&
	    information("hsa_region_get_info", region, REGION_SEGMENT) == SEGMENT_GLOBAL &&
	    (information("hsa_region_get_info", region, REGION_FLAGS) & COARSE_GRAINED) &&
	    information("hsa_region_get_info", region, REGION_MAY_ALLOCATE))
		memory = region;
	return 0;
}

void rocm_copies(char **arguments)
{
	(void)arguments;
	start();

	IMPORT(hsa, int, hsa_agent_iterate_regions, (uint64_t, visitor *, void *));
	IMPORT(hsa, int, hsa_memory_allocate, (uint64_t, size_t, void **));
	IMPORT(hsa, int, hsa_memory_copy, (void *, const void *, size_t));
	void *on_device;

	check(hsa_agent_iterate_regions(gpu, visit_region, NULL), "hsa_agent_iterate_regions");
	if (!memory)
		conclude(NOT_RUN, "ROCm shows no memory of the GPU's own");
	check(hsa_memory_allocate(memory, PATTERN_SIZE, &on_device), "hsa_memory_allocate");
	check(hsa_memory_copy(on_device, pattern_sent, PATTERN_SIZE), "copy to the GPU");
	check(hsa_memory_copy(pattern_received, on_device, PATTERN_SIZE), "copy from the GPU");
	pattern_compare();
}
