#include "launcher/submit/queued_command.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "launcher/reporting/report_file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

static const char *const places[] = { "HOME", "BERTH_CONFIG", "BERTH_DATASETS", "BERTH_CACHE",
				      "BERTH_SCRATCH" };

/* Whether the option was --env NAME, or --env NAME=$NAME. */
static bool passes_hosts_value(const char *assignment)
{
	const char *name = text_before(assignment, "="), *hosts = getenv(name);

	return hosts && !text_matches(name, "*[!A-Za-z0-9_]* [0-9]*") &&
	       (!strchr(assignment, '=') || equal(hosts, strchr(assignment, '=') + 1));
}

/* The job gets the value that a variable has on this host, whatever the node sets it to. */
static const char *pass_variable(struct submission *submission, const char *assignment)
{
	const char *name = text_before(assignment, "=");

	if (!passes_hosts_value(assignment))
		return assignment;
	list_add(submission->request->options.show_secrets ? &submission->variables
							   : &submission->secrets,
		 format("%s=%s", name, getenv(name)));
	return name;
}

static void add_users_options(struct submission *submission)
{
	struct typed_options for_node = { 0 };
	const struct typed_options versioned =
		options_with_dataset_versions(submission->typed, &submission->pins.datasets);

	list_each (typed, &versioned) {
		const char *name = typed->option->name, *value = typed->value;

		if (equal(name, "env"))
			value = pass_variable(submission, value);
		if (equal(name, "report") && submission->queue->array.text)
			value = report_file_for_each_task(value);
		list_add(&for_node, { typed->option, value });
	}
	options_write(&for_node, DROP_IN_QUEUE, &submission->command);
}

bool queued_command_unbuffers_python(const struct submission *submission)
{
	list_each (pattern, &submission->request->options.environment.unset_env)
		if (fnmatch(*pattern, UNBUFFERED, 0) == 0)
			return false;
	return !environment_find(&submission->job->plan.environment, UNBUFFERED) &&
	       (submission->request->options.environment.clean_env || submission->queue->direct ||
		!getenv(UNBUFFERED));
}

static void add_pins(struct submission *submission)
{
	const char *value = submitted_job_encode(&submission->submitted, &submission->pins),
		   *script = frozen_script_encode(&submission->pins.script);

	if (value)
		list_add(&submission->variables, format(SUBMISSION_VARIABLE "=%s", value));
	if (script)
		list_add(submission->script_is_secret ? &submission->secrets
						      : &submission->variables,
			 format(SCRIPT_VARIABLE "=%s", script));
}

void queued_command_build(struct submission *submission)
{
	const struct request *request = submission->request;

	submission->command = submission->variables = submission->secrets = (struct words){ 0 };
	list_add(&submission->variables,
		 format("BERTH_LIBRARY=%s", text_join(&submission->context->config.library, ":")));
	array_each (name, places)
		if (getenv_filled(*name))
			list_add(&submission->variables,
				 format("%s=%s", *name, getenv_filled(*name)));
	add_pins(submission);
	words_add(&submission->command, path_installed("bin/berth"),
		  submission->interactive.verb ? submission->interactive.verb : "run");
	if (!equal(submission->job->project.workdir, submission->directory))
		list_add(&submission->command,
			 format("--workdir=%s", submission->job->project.workdir));
	if (queued_command_unbuffers_python(submission))
		list_add(&submission->command, "--env=" UNBUFFERED "=1");
	add_users_options(submission);
	/* With --gpus, a job that did not get its GPUs fails at once. The model is left out,
	 * because it is the scheduler's word. */
	if (request->options.devices.gpus.text)
		list_add(&submission->command,
			 format("--gpus=%u", request->options.devices.gpus.count));
	if (submission->fpgas.on_node)
		list_add(&submission->command, format("--fpgas=%s", submission->fpgas.on_node));
	if (submission->needs_own_timer)
		list_add(&submission->command,
			 format("--time=%.10gs", request->options.limits.time.seconds));
	list_add(&submission->command, submission->image);
	/* berth run drops one "--" here. */
	if (request->command.count && equal(request->command.items[0], "--"))
		list_add(&submission->command, "--");
	words_append(&submission->command, &request->command);
	words_append(&submission->command, &submission->interactive.arguments);
}

const char *queued_device_key(const char *device_class, const struct device_spec *spec)
{
	return spec->model ? format("%s:%s", device_class, spec->model) : device_class;
}

const char *queued_device_name(const struct submission *submission, const char *device_class,
			       const struct device_spec *spec)
{
	if (equal(device_class, "fpga") && submission->fpgas.resource)
		return submission->fpgas.resource;
	return words_value(&submission->context->config.device_names,
			   queued_device_key(device_class, spec));
}
