#include "launcher/devices/grants.h"

#include "launcher/devices/choice.h"
#include "launcher/devices/leases.h"
#include "launcher/devices/resources.h"

struct resources grants_ask(const struct allocation *allocation, const struct devices *devices)
{
	list_each (device, devices)
		if (device->hook->device_class && device->allotted && device->on_request &&
		    allocation->ask_resources)
			return allocation->ask_resources(allocation);
	return (struct resources){ 0 };
}

/* Returns the step's share. */
static struct device_spec grant_class(const char *device_class, const struct resources *resources,
				      const struct device_options *asked, const struct words *names,
				      struct devices *devices)
{
	const struct device_specs of_job =
		resources_of_class(&resources->of_job, names, device_class);
	const struct device_specs of_step =
		resources_of_class(&resources->of_step, names, device_class);
	const struct device_specs of_node =
		resources_of_class(&resources->of_node, names, device_class);

	devices_grant(asked, device_class, &of_job, of_node.count, devices);
	return devices_share_of_step(device_class, &of_step, devices);
}

struct device_options grants_apply(const struct resources *resources,
				   const struct device_options *asked,
				   const struct context *context, struct devices *devices)
{
	const struct words *names = &context->config.device_names;
	struct device_options with_share = *asked;

	leases_read(&context->allocation, devices);

	const struct device_spec gpus = grant_class("gpu", resources, asked, names, devices);
	const struct device_spec fpgas = grant_class("fpga", resources, asked, names, devices);

	if (!asked->devices.count) {
		with_share.gpus = asked->gpus.text ? asked->gpus : gpus;
		with_share.fpgas = asked->fpgas.text ? asked->fpgas : fpgas;
	}
	return with_share;
}
