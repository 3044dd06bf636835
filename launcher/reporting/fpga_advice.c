#include "launcher/reporting/fpga_advice.h"

#include "launcher/devices/named_files.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"

static const char *named_file(const struct planned_job *job, const struct hook *hook,
			      bool in_command_too)
{
	size_t count = in_command_too ? json_array_size(hook->named_files) : 0;

	if (count)
		return json_text_at(json_array_get(hook->named_files, count - 1), "name");

	const json_t *in_scripts =
		named_files_in_scripts(&job->project.scripts, &job->plan, hook->files);

	return json_text_at(json_array_get(in_scripts, 0), "name");
}

void fpga_advice_print(const struct planned_job *job, bool in_command_too)
{
	const struct job_devices *devices = &job->devices;

	list_each (device, &devices->chosen)
		if (device_is_in(device, "fpga") || !device->hook)
			return;
	if (job->request->options.devices.fpgas.text || needs_only_emulator(&devices->needs, NULL))
		return;
	list_each (hook, &devices->hooks) {
		const char *name = hook->files && hook_is_in(hook, "fpga")
					   ? named_file(job, hook, in_command_too)
					   : NULL;

		if (name)
			say("the job names %s, and has no FPGA; if it loads that, add --xclbin %s",
			    name, text_shell_word(name));
	}
}
