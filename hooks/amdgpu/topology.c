#include "hooks/amdgpu/topology.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "hooks/shared/nodes.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

#define KFD_NODES "/sys/devices/virtual/kfd/kfd/topology/nodes"
#define PCI_DEVICES "/sys/bus/pci/devices"

/* The keys vary with the kernel; a missing one reads as 0. */
static unsigned long long property(const char *properties, const char *key)
{
	const char *label = format("\n%s ", key),
		   *line = properties ? strstr(format("\n%s", properties), label) : NULL;

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static const char *model_name(unsigned long long device_id, const char *address)
{
	static const struct {
		unsigned device_id;
		const char *revision, *name;
	} models[] = { { 0x740f, NULL, "mi210" },
		       { 0x738c, NULL, "mi100" },
		       { 0x66af, NULL, "radeonvii" },
		       { 0x74a1, NULL, "mi300x" },
		       { 0x73bf, "0xc0", "rx6900xt" } };

	array_each (model, models) {
		if (model->device_id != device_id)
			continue;

		const char *revision =
			model->revision ? attribute(path_join(PCI_DEVICES, address), "revision")
					: NULL;

		if (!model->revision || (revision && equal(revision, model->revision)))
			return model->name;
	}
	return NULL;
}

static void name_model(struct card *gpu, unsigned long long device_id, unsigned long long target)
{
	const char *name = model_name(device_id, gpu->id);

	if (name)
		list_add(&gpu->models, name);
	if (target)
		list_add(&gpu->models, format("gfx%llu%llx%llx", target / 10000, target / 100 % 100,
					      target % 100));
	list_add(&gpu->models, format("0x%llx", device_id));
	gpu->model = gpu->models.items[0];
}

static struct card describe(const char *node, const char *properties)
{
	unsigned long long place = property(properties, "location_id"),
			   unique = property(properties, "unique_id");
	struct card gpu = {
		.id = format("%04llx:%02llx:%02llx.%llx", property(properties, "domain"),
			     place >> 8 & 0xff, place >> 3 & 0x1f, place & 7),
		.uuid = unique ? format("GPU-%016llx", unique) : NULL,
		.memory_bytes =
			property(attribute(node, "mem_banks/0/properties"), "size_in_bytes"),
	};

	name_model(&gpu, property(properties, "device_id"),
		   property(properties, "gfx_target_version"));
	list_add(&gpu.nodes,
		 format("/dev/dri/renderD%llu", property(properties, "drm_render_minor")));
	return gpu;
}

/* Adds the GPUs that a device cgroup hides. KFD does not describe them, but PCI does. */
static void add_hidden(struct cards *gpus)
{
	struct words renders = paths_matching("/sys/bus/pci/drivers/amdgpu/*:*/drm/renderD*");

	list_each (render, &renders) {
		const char *directory = path_parent(path_parent(*render)),
			   *device_id = attribute(directory, "device");
		struct card gpu = { .id = path_name(directory) };

		list_add(&gpu.nodes, path_join("/dev/dri", path_name(*render)));
		if (cards_find(gpus, gpu.id) || node_is_granted(gpu.nodes.items[0]))
			continue;
		name_model(&gpu, device_id ? strtoull(device_id, NULL, 16) : 0, 0);
		list_add(gpus, gpu);
	}
}

struct cards topology_read(void)
{
	struct words nodes = paths_matching(KFD_NODES "/*");
	const char *driver = attribute("/sys/module/amdgpu", "version");
	struct cards gpus = { 0 };
	bool any_hidden = false;
	struct utsname kernel;

	list_each (node, &nodes) {
		/* Under a device cgroup, reading another job's GPU gives EPERM. */
		const char *properties = attribute(*node, "properties");

		any_hidden |= !properties;
		if (property(properties, "simd_count"))
			list_add(&gpus, describe(*node, properties));
	}
	if (any_hidden)
		add_hidden(&gpus);
	/* The in-tree driver has no version of its own, so use the kernel's. */
	if (!driver && uname(&kernel) == 0)
		driver = text_copy(kernel.release);
	list_each (gpu, &gpus)
		gpu->driver = driver;
	return gpus;
}

long long topology_number(const char *address, const char *name)
{
	char path[PATH_MAX], text[32];

	snprintf(path, sizeof path, PCI_DEVICES "/%s/%s", address, name);
	return file_read_head(AT_FDCWD, path, text, sizeof text) < 0 ||
			       !isdigit((unsigned char)*text)
		       ? -1
		       : strtoll(text, NULL, 10);
}
