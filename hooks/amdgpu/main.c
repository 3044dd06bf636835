/* The hook for amd.com/gpu. It injects nodes only: the image's own ROCm speaks to the kernel. */
#include <grp.h>

#include "hooks/amdgpu/visibility.h"
#include "hooks/protocol.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define KFD_NODE "/dev/kfd"

/* ROCm skips a GPU whose node is absent, as in a pod, and numbers the rest from 0. */
static struct gpus usable_gpus(void)
{
	struct gpus listed = topology_read(KFD_TOPOLOGY), usable = { 0 };

	list_each (gpu, &listed)
		if (file_exists(AT_FDCWD, gpu->node))
			list_add(&usable, *gpu);
	return usable;
}

static json_t *describe(const struct gpu *gpu, bool allotted)
{
	return json_pack("{ss ss s[s*] sb}", "id", gpu->address, "model", gpu->model, "aliases",
			 gpu->uuid, "allotted", allotted);
}

/* The allotted ones first, in the order in which the job should number them. */
static json_t *list(const json_t *request, struct error *err)
{
	struct gpus usable = usable_gpus(), visible;

	if (visibility_filter(&usable, json_text_at(request, "scheduler"), &visible, err) < 0)
		return NULL;

	json_t *devices = json_array();

	list_each (gpu, &visible)
		json_array_append_new(devices, describe(gpu, true));
	list_each (gpu, &usable)
		if (!gpus_find(&visible, gpu->address))
			json_array_append_new(devices, describe(gpu, false));
	return json_pack("{so}", "devices", devices);
}

/* By opening it: groups and cgroups both count. One node that fails makes ROCm fail for all. */
static int add_node(json_t *nodes, const char *path, struct error *err)
{
	auto_close int fd = open(path, O_RDWR | O_CLOEXEC);
	struct stat status;

	if (fd >= 0)
		return json_array_append_new(nodes, json_pack("{ss}", "path", path));
	error_set_errno(err, "open %s", path);

	const struct group *group =
		err->number == EACCES && stat(path, &status) == 0 ? getgrgid(status.st_gid) : NULL;

	if (group)
		return fail_advice(err, "ask an administrator to add you to the group %s",
				   group->gr_name);
	return fail_advice(err, "ask the scheduler for this GPU");
}

/* What ROCm will call it, once it sees the chosen ones only. */
static size_t index_inside(const struct gpus *usable, const struct words *chosen,
			   const struct gpu *wanted)
{
	size_t index = 0;

	list_each (gpu, usable)
		index += gpu < wanted && words_contain(chosen, gpu->address);
	return index;
}

static json_t *inject(const json_t *request, struct error *err)
{
	struct words chosen = json_words_at(request, "devices"), indices = { 0 };
	struct gpus usable = usable_gpus();
	json_t *nodes = json_lasting(json_array());

	if (add_node(nodes, KFD_NODE, err) < 0)
		return NULL;
	list_each (address, &chosen) {
		const struct gpu *gpu = gpus_find(&usable, *address);

		if (!gpu)
			error_set(err, "there is no AMD GPU at %s", *address);
		if (!gpu || add_node(nodes, gpu->node, err) < 0)
			return NULL;
		list_add(&indices, format("%zu", index_inside(&usable, &chosen, gpu)));
	}
	/* The other three are unset: with the host's numbers they would filter a second time. */
	return json_pack("{s{sO s[ssss]}}", "containerEdits", "deviceNodes", nodes, "env",
			 format("ROCR_VISIBLE_DEVICES=%s", text_join(&indices, ",")),
			 "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL");
}

int main(void)
{
	return hook_main((const struct verb[]){ { "list", list }, { "inject", inject }, { 0 } });
}
