#include "hooks/amdgpu/hook.h"

#include <stdlib.h>

#include "hooks/amdgpu/topology.h"
#include "runtime/base/text.h"

#define KFD_NODE "/dev/kfd"

/* Returns the variable with which HIP or OpenCL filters ROCr's GPUs again, or NULL. */
static const char *second_filter(const json_t *request)
{
	const char *scheduler = json_text_at(request, "scheduler");

	if (getenv_filled("HIP_VISIBLE_DEVICES"))
		return "HIP_VISIBLE_DEVICES";
	/* With NVIDIA GPUs on the node, the other two variables refer to those GPUs. */
	if (file_exists(AT_FDCWD, "/dev/nvidiactl"))
		return NULL;
	/* OpenPBS's cgroup hook knows only NVIDIA GPUs, and sets this to "" for other GPUs. */
	if (scheduler && equal(scheduler, "pbs") ? getenv_filled("CUDA_VISIBLE_DEVICES")
						 : getenv("CUDA_VISIBLE_DEVICES"))
		return "CUDA_VISIBLE_DEVICES";
	return getenv("GPU_DEVICE_ORDINAL") ? "GPU_DEVICE_ORDINAL" : NULL;
}

/* The result of list, reused by later requests to the same process. */
static struct cards listed;

/* Allots the GPUs that ROCm would show outside a container. ROCm skips ungranted nodes. */
static int list(const json_t *request, json_t *answer, struct error *err)
{
	const char *first = getenv("ROCR_VISIBLE_DEVICES"), *name = second_filter(request),
		   *second = name ? getenv(name) : NULL;
	struct cards all = listed = topology_read();
	struct allotment allotment = { .cards = cards_granted(&all) };

	if (!first && !second)
		allotment = allotment_unnamed(&all, request);
	if (first && allotment_narrow(&allotment, "ROCR_VISIBLE_DEVICES", first, err) < 0)
		return -1;
	/* If both variables have the same value, Slurm copied it, and it is not a second filter. */
	if (second && !(first && equal(first, second)) &&
	    allotment_narrow(&allotment, name, second, err) < 0)
		return -1;
	cards_answer(&all, &allotment, KFD_NODE, answer);
	return 0;
}

static int inject(const json_t *request, json_t *answer, struct error *err)
{
	struct words kinds = json_words_at(request, "kinds");
	struct cards all = listed.count ? listed : topology_read(), chosen;

	if (cards_requested(&all, request, &chosen, err) < 0 ||
	    edit_node(answer, KFD_NODE, err) < 0)
		return -1;
	list_each (gpu, &chosen)
		if (edit_node(answer, gpu->nodes.items[0], err) < 0)
			return -1;
	/*
	 * The device nodes already select the GPUs, and the host's indices would filter them again.
	 * HIP_VISIBLE_DEVICES is set for frameworks, which would otherwise count all GPUs in sysfs.
	 */
	edit_variable(answer, "HIP_VISIBLE_DEVICES", cards_indices(&all, &chosen));
	edit_variable(answer, "ROCR_VISIBLE_DEVICES", NULL);
	edit_variable(answer, "GPU_DEVICE_ORDINAL", NULL);
	if (!words_contain(&kinds, "nvidia.com/gpu"))
		edit_variable(answer, "CUDA_VISIBLE_DEVICES", NULL);
	return 0;
}

static int usage(const json_t *request, json_t *answer, struct error *err)
{
	const json_t *item;
	size_t index;

	(void)err;
	json_array_foreach (json_object_get(request, "devices"), index, item) {
		const char *id = json_string_value(item);

		if (id)
			usage_add(answer, id, (int)topology_number(id, "gpu_busy_percent"),
				  topology_number(id, "mem_info_vram_used"));
	}
	return 0;
}

static int test(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = topology_read(), chosen;

	if (cards_requested(&all, request, &chosen, err) < 0)
		return -1;
	list_each (gpu, &chosen) {
		test_step(answer, "driver", NEEDS_NO_IMAGE, format("kfd %s", gpu->nodes.items[0]),
			  "have an administrator look for amdgpu in dmesg");
		test_step(answer, "runtime", NEEDS_IMAGE, format("rocm-sees %s", gpu->id),
			  format("use an image whose ROCm is within two releases of the driver, "
				 "%s, and supports the %s",
				 gpu->driver, gpu->model));
		test_step(answer, "data", NEEDS_IMAGE, "rocm-copies",
			  "have an administrator look for amdgpu in dmesg, and reset the GPU");
	}
	return 0;
}

const struct verbs amdgpu_verbs = { list, inject, test, .usage = usage };
