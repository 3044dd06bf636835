#include "launcher/devices/resources.h"

#include <stdlib.h>

#include "runtime/base/text.h"

/* Whether resource is name, or name:TYPE as Slurm writes it. */
static bool is_called(const char *resource, const char *name, const char **type)
{
	*type = after(resource, format("%s:", name));
	return *type || equal(resource, name);
}

static bool is_of_class(const char *resource, const struct words *device_names,
			const char *device_class, const char **model)
{
	const char *general = words_value(device_names, device_class);
	bool is_named = false;

	list_each (pair, device_names) {
		const char *key = text_before(*pair, "="), *name = strchr(*pair, '=') + 1;

		if (!is_called(key, device_class, model))
			continue;
		if (*model && equal(name, resource))
			return true;
		/* For PBS the configured name may have a prefix, as in gpu_model=a100:ngpus. */
		is_named |= ends_with(name, format(":%s", resource));
	}
	return (general && is_called(resource, general, model)) ||
	       is_called(resource, device_class, model) || is_named ||
	       (equal(device_class, "gpu") && equal(resource, "ngpus"));
}

struct device_specs resources_of_class(const struct words *resources,
				       const struct words *device_names, const char *device_class)
{
	struct device_specs specs = { 0 };

	list_each (resource, resources) {
		const char *name = text_before(*resource, "=");
		struct device_spec spec = { .count = (unsigned)strtoul(strchr(*resource, '=') + 1,
								       NULL, 10) };

		if (!spec.count || !is_of_class(name, device_names, device_class, &spec.model))
			continue;
		spec.text = format("%s:%u", name, spec.count);
		list_add(&specs, spec);
	}
	return specs;
}
