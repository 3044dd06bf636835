#include "hooks/nvidia/gpus.h"

#include <ctype.h>
#include <stdlib.h>

#include "hooks/nvidia/driver.h"
#include "hooks/nvidia/nvml.h"
#include "hooks/shared/nodes.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* Returns the rest of the line that starts with label. */
static const char *field(const char *text, const char *label)
{
	const char *line = text ? strstr(format("\n%s", text), format("\n%s", label)) : NULL;

	if (!line)
		return NULL;
	line += 1 + strlen(label);
	return text_trimmed(text_before(line, "\n"));
}

/* "NVIDIA A100-SXM4-40GB" is a100, and "NVIDIA GeForce RTX 3080 Ti" is rtx3080ti and geforce. */
static void name_model(struct card *gpu, const char *full_name)
{
	char *lower = text_copy(full_name), *end = lower;
	struct words kept = { 0 };

	for (; *end; end++)
		*end = (char)tolower((unsigned char)*end);

	struct words words = text_split(lower, ' ');

	list_each (word, &words) {
		if (equal(*word, "geforce"))
			list_add(&gpu->models, *word);
		else if (!text_matches(*word, "nvidia tesla quadro"))
			list_add(&kept, *word);
	}
	list_add(&gpu->models, full_name);
	list_add(&gpu->models, text_join(&kept, ""));
	gpu->model = kept.count && text_matches(kept.items[0], "*[0-9]*")
			     ? text_before(kept.items[0], "-")
			     : text_join(&kept, "");
}

static void add_capability(struct card *slice, const char *minors, const char *name)
{
	const char *minor = field(minors, format("%s/access ", name));

	if (minor)
		list_add(&slice->nodes, format("/dev/nvidia-caps/nvidia-cap%s", minor));
	else
		slice->problem = format("the driver lists no node for %s; have an administrator "
					"look at MIG's set-up",
					name);
}

static void add_slices(struct cards *gpus, struct card gpu, const char *minor)
{
	struct slices slices = nvml_slices(gpu.uuid);
	struct bytes minors = { 0 };

	file_read(AT_FDCWD, DRIVER_PROC "-caps/mig-minors", 16 * MIB, &minors);
	list_each (found, &slices) {
		const char *instance = format("gpu%s/gi%u", minor, found->gpu_instance),
			   *profile = strstr(found->name, "MIG ");
		struct card slice = { found->uuid,
				      found->uuid,
				      profile ? profile + strlen("MIG ") : "mig",
				      .driver = gpu.driver,
				      .management_nodes = gpu.management_nodes,
				      .memory_bytes = found->memory_bytes };

		list_add(&slice.models, format("%s_%s", gpu.model, slice.model));
		add_capability(&slice, minors.data,
			       format("%s/ci%u", instance, found->compute_instance));
		add_capability(&slice, minors.data, instance);
		list_add(&slice.nodes, gpu.nodes.items[0]);
		list_add(gpus, slice);
	}
	if (!slices.count) {
		gpu.problem = "it is divided by MIG, and NVML shows this job no slice; ask the "
			      "scheduler for one";
		list_add(gpus, gpu);
	}
}

struct cards gpus_read(bool details)
{
	struct words directories = paths_matching(DRIVER_PROC "/gpus/*");
	struct words management = paths_matching("/dev/nvidia-caps/nvidia-cap[12]");
	const char *driver = driver_version();
	struct cards gpus = { 0 };

	words_sort(&directories);
	list_each (directory, &directories) {
		const char *information = attribute(*directory, "information"),
			   *minor = field(information, "Device Minor:"),
			   *model = field(information, "Model:"),
			   *uuid = field(information, "GPU UUID:");
		/* Until something has opened the GPU, an old driver shows question marks. */
		struct card gpu = { path_name(*directory), uuid && !strchr(uuid, '?') ? uuid : NULL,
				    .driver = driver, .management_nodes = management };

		if (!minor)
			continue;
		name_model(&gpu, model ? model : "unknown");
		list_add(&gpu.nodes, format("/dev/nvidia%s", minor));

		bool granted = gpu.uuid && node_is_granted(gpu.nodes.items[0]);

		if (granted &&
		    paths_matching(format(DRIVER_PROC "/capabilities/gpu%s/mig/gi*", minor))
			    .count) {
			add_slices(&gpus, gpu, minor);
			continue;
		}
		gpu.memory_bytes = granted && details ? nvml_memory(gpu.uuid) : 0;
		list_add(&gpus, gpu);
	}
	return gpus;
}
