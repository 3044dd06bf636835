#include "launcher/devices/discovery.h"

#include "launcher/devices/grants.h"
#include "launcher/devices/named_files.h"
#include "launcher/view/view.h"

int devices_discover(const struct device_options *asked, const struct context *context,
		     const char *workdir, struct device_discovery *discovery, struct error *err)
{
	const struct plan no_mounts = { .directory = view_workdir_target(workdir) };
	json_t *request = hook_request(context, workdir);
	struct device_inventory *inventory = &discovery->inventory;
	struct oci_hook_files oci_files;

	if (hooks_find(&context->config, &discovery->hooks, &oci_files, err) < 0)
		return -1;
	json_object_set_new(request, "details", json_true());
	list_each (hook, &discovery->hooks) {
		hook->named_files =
			named_files_find(&asked->xclbins, &(struct words){ 0 }, &no_mounts, NULL);
		hook->optional = true;
	}
	if (devices_list(&discovery->hooks, request, inventory, err) < 0)
		return -1;

	const struct resources resources = grants_ask(&context->allocation, &inventory->devices);

	grants_apply(&resources, asked, context, &inventory->devices);
	list_each (hook, &discovery->hooks)
		if (hook->mistake)
			list_add(&inventory->broken, { hook->kind, hook->mistake });
	return 0;
}
