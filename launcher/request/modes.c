#include "launcher/request/modes.h"

struct request request_for_saving(struct request request, const char *workspace)
{
	request.policy.workspace = workspace;
	/* The user may want to create a directory such as /data in the new image. */
	request.policy.view.no_placeholders = true;
	/* What a driver or a hook put into the root would be saved with it. */
	request.policy.devices.only_if_asked = true;
	request.policy.devices.keeps_root_clean = true;
	return request;
}

struct request request_for_overlay_file(struct request request, const char *workspace)
{
	request.policy.workspace = workspace;
	request.policy.view.no_placeholders = true;
	return request;
}

struct request request_for_sandbox(struct request request)
{
	return request_for_saving(request, NULL);
}

struct request request_for_build(struct request request)
{
	struct view_policy *view = &request.policy.view;

	request.options.root.as_root = true;
	request.options.environment.clean_env = true;
	request.policy.keeps_nothing = true;
	view->no_workdir = view->no_site_binds = view->no_home = view->no_placeholders = true;
	view->only_named_datasets = true;
	view->home = "/root";
	view->directory = "/";
	return request;
}

/* The limits and the report are for the job on the node, and the image has been pulled already. */
static struct request on_this_host(struct request request)
{
	request.options.limits.memory_bytes = 0;
	request.options.limits.cpus = 0;
	request.options.results.report = NULL;
	request.options.image.pull = PULL_NEVER;
	request.policy.keeps_nothing = true;
	return request;
}

struct request request_for_probe(struct request request)
{
	struct device_options *devices = &request.options.devices;

	request.options.stage = false;
	devices->gpus = devices->fpgas = (struct device_spec){ .text = "none" };
	devices->devices = devices->xclbins = (struct words){ 0 };
	return on_this_host(request);
}

struct request request_for_preflight(struct request request)
{
	request.policy.devices.checks_files_only = true;
	request.policy.creates_no_directories = true;
	/* The plan also says which paths a pod must be given, and no pod has this node's cache. */
	request.policy.avoids_node_cache = true;
	request.policy.stops_before_exec = true;
	return on_this_host(request);
}
