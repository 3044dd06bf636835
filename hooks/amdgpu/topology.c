#include "hooks/amdgpu/topology.h"

#include <stdlib.h>

#include "runtime/base/file.h"
#include "runtime/base/text.h"

/* The keys vary with the kernel; a missing one reads as 0. */
static unsigned long long property(const char *properties, const char *key)
{
	const char *label = format("\n%s ", key), *line = strstr(properties, label);

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static const char *model_of(const char *properties)
{
	static const struct {
		unsigned device_id;
		const char *name;
	} models[] = { { 0x740f, "mi210" },
		       { 0x738c, "mi100" },
		       { 0x66af, "radeonvii" },
		       { 0x74a1, "mi300x" } };
	unsigned long long id = property(properties, "device_id"),
			   target = property(properties, "gfx_target_version");

	array_each (model, models)
		if (model->device_id == id)
			return model->name;
	return target ? format("gfx%llu%llx%llx", target / 10000, target / 100 % 100, target % 100)
		      : format("0x%llx", id);
}

static struct gpu describe(const char *properties)
{
	unsigned long long place = property(properties, "location_id"),
			   unique = property(properties, "unique_id");

	return (struct gpu){
		.address = format("%04llx:%02llx:%02llx.%llx", property(properties, "domain"),
				  place >> 8 & 0xff, place >> 3 & 0x1f, place & 7),
		.uuid = unique ? format("GPU-%016llx", unique) : NULL,
		.model = model_of(properties),
		.node = format("/dev/dri/renderD%llu", property(properties, "drm_render_minor")),
	};
}

static int in_number_order(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

struct gpus topology_read(const char *directory)
{
	struct gpus gpus = { 0 };
	struct words nodes;

	if (directory_names(AT_FDCWD, format("%s/nodes", directory), &nodes) < 0 || !nodes.count)
		return gpus;
	qsort(nodes.items, nodes.count, sizeof *nodes.items, in_number_order);
	list_each (node, &nodes) {
		char properties[8192] = "\n";

		/* Under Slurm's device cgroup, reading another job's GPU gives EPERM. */
		if (file_peek(AT_FDCWD, format("%s/nodes/%s/properties", directory, *node),
			      properties + 1, sizeof properties - 1) == 0 &&
		    property(properties, "simd_count"))
			list_add(&gpus, describe(properties));
	}
	return gpus;
}

const struct gpu *gpus_find(const struct gpus *gpus, const char *address)
{
	list_each (gpu, gpus)
		if (equal(gpu->address, address))
			return gpu;
	return NULL;
}
