#include "launcher/planning/job_devices.h"

#include "launcher/devices/named_files.h"

int job_devices_ask_needs(const struct device_request *request, const char *image,
			  struct job_devices *devices, struct error *err)
{
	const struct device_spec *fpgas = &request->options->fpgas;
	bool wants_card = fpgas->count || fpgas->all, is_check = request->policy->checks_files_only;
	json_t *question = hook_request(request->context, request->workdir);

	/* If the job gets its card on this node, its files are checked against that card
	 * instead. */
	if (wants_card && !is_check)
		return 0;
	json_object_set_new(question, "image", json_from_text(image));
	json_object_set_new(question, "model", json_from_text(fpgas->model));
	if (needs_ask(&devices->hooks, question, &devices->needs, err) == 0)
		return 0;
	/* The failure is usually ignored, as a job without a card may be meant to inspect a damaged
	 * file. */
	devices->needs = (struct needs){ 0 };
	return is_check && (wants_card || !fpgas->text) ? -1 : 0;
}

void job_devices_name_files(const struct words *xclbins, struct project *project,
			    const struct plan *plan, struct hooks *hooks)
{
	list_each (hook, hooks) {
		hook->named_files = named_files_find(xclbins, &project->command, plan, hook->files);
		/* Reading the scripts is slow on NFS, so it is done only for a hook that will be
		 * asked. */
		if (hook->files && hook->lists && !hook->optional &&
		    !json_array_size(hook->named_files))
			hook->script_files = named_files_in_scripts(
				project_read_scripts(project, plan), plan, hook->files);
	}
}

void job_devices_release(struct job_devices *devices)
{
	hooks_stop(&devices->hooks);
	leases_release(&devices->leases);
}
