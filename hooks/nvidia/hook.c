#include "hooks/nvidia/hook.h"

#include <stdlib.h>

#include "hooks/nvidia/driver.h"
#include "hooks/nvidia/gpus.h"
#include "hooks/nvidia/nvml.h"
#include "hooks/shared/nodes.h"
#include "runtime/base/path.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"

#define CONTROL_NODE "/dev/nvidiactl"
#define MEMORY_NODE "/dev/nvidia-uvm"
#define VISIBLE "CUDA_VISIBLE_DEVICES"

/* The result of list, reused by later requests to the same process. */
static struct cards listed;

static int list(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = listed = gpus_read(request_wants_details(request));
	struct allotment allotment = { .cards = cards_granted(&all) };
	const char *visible = getenv(VISIBLE);

	if (!visible)
		allotment = allotment_unnamed(&all, request);
	if (visible && allotment_narrow(&allotment, VISIBLE, visible, err) < 0)
		return -1;
	cards_answer(&all, &allotment, CONTROL_NODE, answer);
	return 0;
}

/* CUDA runs this setuid helper when it starts, but setuid does not work in a user namespace. */
static int ensure_memory_node(struct error *err)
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

/* EGL, Vulkan and GBM need these nodes. CUDA does not, so an inaccessible node is skipped. */
static void add_graphics_nodes(const struct card *gpu, json_t *answer)
{
	struct words found =
		paths_matching(format("/sys/bus/pci/devices/%s/drm/{card,renderD}*", gpu->id));
	struct error problem;

	list_each (path, &found) {
		const char *name = path_name(*path);

		if (edit_node(answer, path_join("/dev/dri", name), &problem) < 0)
			answer_note(answer, problem.text);
		else
			edit_link(answer,
				  format("/dev/dri/by-path/pci-%s-%s", gpu->id,
					 after(name, "card") ? "card" : "render"),
				  path_join("..", name));
	}
}

/* CUDA counts only the GPUs that it can open, so the host's indices would be wrong. */
static void set_visible_gpus(const json_t *request, const struct cards *all,
			     const struct cards *chosen, json_t *answer)
{
	struct words kinds = json_words_at(request, "kinds"), uuids = { 0 };
	bool any_slice = false;

	list_each (gpu, chosen) {
		list_add(&uuids, gpu->uuid ? gpu->uuid : format("%zu", uuids.count));
		any_slice |= after(gpu->id, "MIG-") != NULL;
	}
	/* Frameworks such as vLLM take only numbers, but a slice has no number. */
	edit_variable(answer, VISIBLE,
		      any_slice ? text_join(&uuids, ",") : cards_indices(all, chosen));
	edit_variable(answer, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
	/* Images set this to "all", and a container runtime inside the job would obey that. */
	edit_variable(answer, "NVIDIA_VISIBLE_DEVICES", text_join(&uuids, ","));
	/* Slurm sets AMD's variables too, and Ray refuses to start if it finds them. */
	if (!words_contain(&kinds, "amd.com/gpu")) {
		edit_variable(answer, "ROCR_VISIBLE_DEVICES", NULL);
		edit_variable(answer, "HIP_VISIBLE_DEVICES", NULL);
	}
}

static int inject(const json_t *request, json_t *answer, struct error *err)
{
	struct cards all = listed.count ? listed : gpus_read(false), chosen;
	const char *version = driver_version();
	bool any_geforce = false;
	struct error ignored;

	if (!version)
		return fail(err, "/proc/driver/nvidia/version names no version; have an "
				 "administrator look at the driver");
	if (cards_requested(&all, request, &chosen, err) < 0 || ensure_memory_node(err) < 0 ||
	    edit_node(answer, CONTROL_NODE, err) < 0 || edit_node(answer, MEMORY_NODE, err) < 0)
		return -1;
	edit_node(answer, MEMORY_NODE "-tools", &ignored);
	edit_node(answer, "/dev/nvidia-modeset", &ignored);
	list_each (gpu, &chosen) {
		list_each (node, &gpu->nodes)
			if (edit_node(answer, *node, err) < 0)
				return -1;
		add_graphics_nodes(gpu, answer);
		any_geforce |= words_contain(&gpu->models, "geforce");
	}
	set_visible_gpus(request, &all, &chosen, answer);
	return driver_inject(request, version, !any_geforce, answer, err);
}

static int usage(const json_t *request, json_t *answer, struct error *err)
{
	/* The GPUs are looked up only once, because this function runs for every sample. */
	static struct cards chosen;

	if (!chosen.count) {
		struct cards all = gpus_read(false);

		if (cards_requested(&all, request, &chosen, err) < 0)
			return -1;
	}
	list_each (gpu, &chosen)
		if (gpu->uuid)
			usage_add(answer, gpu->id, nvml_load(gpu->uuid),
				  nvml_memory_used(gpu->uuid));
	return 0;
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

const struct verbs nvidia_verbs = { list, inject, test, .usage = usage };
