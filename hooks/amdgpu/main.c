/* The hook for amd.com/gpu. It injects nodes only: the image's own ROCm speaks to the kernel. */
#include <stdlib.h>

#include "hooks/amdgpu/topology.h"
#include "hooks/shared/protocol.h"
#include "runtime/base/text.h"

#define KFD_NODE "/dev/kfd"

/* The variable by which HIP or OpenCL filters what ROCr leaves; NULL if none is set. */
static const char *second_filter(void)
{
	if (getenv_filled("HIP_VISIBLE_DEVICES"))
		return "HIP_VISIBLE_DEVICES";
	/* Beside NVIDIA's GPUs, the other two count those. */
	if (file_exists(AT_FDCWD, "/dev/nvidiactl"))
		return NULL;
	return getenv("CUDA_VISIBLE_DEVICES") ? "CUDA_VISIBLE_DEVICES"
	       : getenv("GPU_DEVICE_ORDINAL") ? "GPU_DEVICE_ORDINAL"
					      : NULL;
}

/* What ROCm would leave to a process outside any container. It skips a node that is not granted. */
static int list(const json_t *request, json_t *answer, struct error *err)
{
	const char *first = getenv("ROCR_VISIBLE_DEVICES"), *name = second_filter(),
		   *second = name ? getenv(name) : NULL;
	struct cards all = topology_read();
	struct allotment allotment = { .cards = cards_granted(&all) };

	if (json_text_at(request, "scheduler") && !request_is_from_pod(request) && !first &&
	    !second)
		allotment = (struct allotment){
			.reason = "the job has no GPU; ask the scheduler for one"
		};
	if (first && allotment_narrow(&allotment, "ROCR_VISIBLE_DEVICES", first, err) < 0)
		return -1;
	/* The same text twice is Slurm's copy, and not a second filter. */
	if (second && !(first && equal(first, second)) &&
	    allotment_narrow(&allotment, name, second, err) < 0)
		return -1;
	cards_answer(&all, &allotment, KFD_NODE, answer);
	return 0;
}

/* What ROCm will call it, once it sees the chosen ones only. */
static size_t index_inside(const struct cards *all, const struct cards *chosen, const char *id)
{
	const struct card *wanted = cards_find(all, id);
	size_t index = 0;

	list_each (gpu, all)
		index += gpu < wanted && cards_find(chosen, gpu->id);
	return index;
}

static int inject(const json_t *request, json_t *answer, struct error *err)
{
	struct words kinds = json_words_at(request, "kinds"), indices = { 0 }, in_order = { 0 };
	struct cards all = topology_read(), chosen;

	if (cards_requested(&all, request, &chosen, err) < 0 ||
	    edit_node(answer, KFD_NODE, err) < 0)
		return -1;
	list_each (gpu, &chosen) {
		if (edit_node(answer, gpu->nodes.items[0], err) < 0)
			return -1;
		list_add(&in_order, format("%zu", indices.count));
		list_add(&indices, format("%zu", index_inside(&all, &chosen, gpu->id)));
	}
	edit_variable(answer, "ROCR_VISIBLE_DEVICES", text_join(&indices, ","));
	/* With the host's numbers, the other three would filter a second time. */
	edit_variable(answer, "GPU_DEVICE_ORDINAL", NULL);
	if (words_contain(&kinds, "nvidia.com/gpu")) {
		edit_variable(answer, "HIP_VISIBLE_DEVICES", text_join(&in_order, ","));
	} else {
		edit_variable(answer, "HIP_VISIBLE_DEVICES", NULL);
		edit_variable(answer, "CUDA_VISIBLE_DEVICES", NULL);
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

int main(void)
{
	return hook_main(list, inject, test);
}
