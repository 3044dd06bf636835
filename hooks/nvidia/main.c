/* The hook for nvidia.com/gpu. It needs nothing of NVIDIA's but the driver. */
#include <stdlib.h>

#include "hooks/nvidia/driver.h"
#include "hooks/nvidia/gpus.h"
#include "hooks/shared/nodes.h"
#include "hooks/shared/protocol.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define CONTROL_NODE "/dev/nvidiactl"
#define MEMORY_NODE "/dev/nvidia-uvm"
#define VISIBLE "CUDA_VISIBLE_DEVICES"

static int list(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = gpus_read(json_is_true(json_object_get(request, "details")));
	struct allotment allotment = { .cards = cards_granted(&all) };
	const char *visible = getenv(VISIBLE);

	if (!visible && json_text_at(request, "scheduler") && !request_is_from_pod(request))
		allotment = (struct allotment){
			.reason = "the job has no GPU; ask the scheduler for one"
		};
	if (visible && allotment_narrow(&allotment, VISIBLE, visible, err) < 0)
		return -1;
	cards_answer(&all, &allotment, CONTROL_NODE, answer);
	return 0;
}

/* CUDA calls this setuid helper when it starts, which is too late inside a user namespace. */
static int have_memory_node(struct error *err)
{
	struct spawned helper;

	if (!file_exists(AT_FDCWD, MEMORY_NODE))
		spawn_run((struct spawn){ (const char *[]){ "nvidia-modprobe", "-u", "-c=0", NULL },
					  .seconds = 5, .with_errors = true },
			  &helper, err);
	if (!file_exists(AT_FDCWD, MEMORY_NODE))
		return fail(err, MEMORY_NODE " is missing, and CUDA needs it; have an "
					     "administrator run nvidia-modprobe -u -c=0 at boot");
	return 0;
}

static int inject(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = gpus_read(false), chosen;
	const char *version = driver_version();
	struct words names = { 0 };
	bool any_geforce = false;
	struct error ignored;

	if (!version)
		return fail(err, "/proc/driver/nvidia/version names no version; have an "
				 "administrator look at the driver");
	if (cards_requested(&all, request, &chosen, err) < 0 || have_memory_node(err) < 0 ||
	    edit_node(answer, CONTROL_NODE, err) < 0 || edit_node(answer, MEMORY_NODE, err) < 0)
		return -1;
	edit_node(answer, MEMORY_NODE "-tools", &ignored);
	edit_node(answer, "/dev/nvidia-modeset", &ignored);
	list_each (gpu, &chosen) {
		list_each (node, &gpu->nodes)
			if (edit_node(answer, *node, err) < 0)
				return -1;
		/* CUDA counts only the GPUs that it can open, so the host's indices would be wrong.
		 */
		list_add(&names, gpu->uuid ? gpu->uuid : format("%zu", names.count));
		any_geforce |= words_contain(&gpu->models, "geforce");
	}
	edit_variable(answer, VISIBLE, text_join(&names, ","));
	/* Images say "all", and a container runtime inside the job would heed it. */
	edit_variable(answer, "NVIDIA_VISIBLE_DEVICES", text_join(&names, ","));
	return driver_lend(request, version, !any_geforce, answer, err);
}

static int test(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = gpus_read(false), chosen;

	if (cards_requested(&all, request, &chosen, err) < 0)
		return -1;
	list_each (gpu, &chosen) {
		test_step(answer, "driver", NEEDS_NO_IMAGE, "nvidia",
			  "have an administrator look for NVRM in dmesg");
		test_step(answer, "runtime", NEEDS_IMAGE,
			  format("cuda-sees %s", gpu->uuid ? gpu->uuid : "-"),
			  "use an image with a glibc as new as the host's, and without a libcuda "
			  "on its LD_LIBRARY_PATH");
		test_step(answer, "toolkit", NEEDS_IMAGE, "cuda-toolkit",
			  format("use an image whose CUDA the driver %s supports, as nvidia-smi "
				 "shows",
				 gpu->driver));
		test_step(answer, "data", NEEDS_IMAGE, "cuda-copies",
			  "have an administrator look for Xid in dmesg, and reset the GPU");
	}
	return 0;
}

int main(void)
{
	return hook_main(list, inject, test);
}
