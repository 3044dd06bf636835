/* berth ps, exec and stop list, enter and end the user's running jobs. */
#include <stdio.h>

#include "launcher/commands/commands.h"
#include "launcher/devices/device.h"
#include "launcher/devices/usage.h"
#include "launcher/jobs/consumption.h"
#include "launcher/jobs/running.h"
#include "launcher/planning/shell.h"
#include "launcher/request/options.h"
#include "launcher/request/verb_options.h"
#include "runtime/base/clock.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/table.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"
#include "runtime/host/processes.h"
#include "runtime/job/exec_session.h"
#include "runtime/plan/environment.h"
#include "runtime/state/job_state.h"

enum { COMMAND_SHOWN = 40 };

struct sampled_device {
	const char *name;
	const struct device_usage *usage;
};

struct sampled_devices LIST_OF(struct sampled_device);

struct usage {
	struct sampled_devices devices;
	double age, cpu_seconds;
	uint64_t memory_bytes;
	const char *output; /* NULL unless it goes to a file */
};

static struct usage measure(const struct job_state *job)
{
	const struct consumption used = consumption_of(job);
	struct usage usage = { .age = clock_unix() - job_state_get_number(job, "started"),
			       .cpu_seconds = used.cpu_seconds,
			       .memory_bytes = used.memory_bytes };

	usage.output = process_output_file(job->pid);
	return usage;
}

/* All jobs are searched, since only one of the ranks that share a device samples it. */
static struct sampled_devices find_sampled(const struct job_states *jobs)
{
	struct sampled_devices sampled = { 0 };

	list_each (job, jobs) {
		const struct device_usage *usage = usage_of_job(job);
		struct words names = job_state_get_all(job, "device");

		for (size_t i = 0; usage && i < names.count; i++)
			if (usage_present_to_text(&usage[i]))
				list_add(&sampled, { names.items[i], &usage[i] });
	}
	return sampled;
}

static struct sampled_devices sampled_of(const struct job_state *job,
					 const struct sampled_devices *all)
{
	struct words names = job_state_get_all(job, "device");
	struct sampled_devices own = { 0 };

	list_each (name, &names) {
		list_each (device, all) {
			if (equal(device->name, *name)) {
				list_add(&own, *device);
				break;
			}
		}
	}
	return own;
}

static json_t *sampled_to_json(const struct sampled_devices *sampled)
{
	json_t *array = json_array();

	list_each (device, sampled) {
		json_t *entry = json_pack("{so}", "device", json_from_text(device->name));

		json_object_update_new(entry, usage_present_to_json(device->usage));
		json_array_append_new(array, entry);
	}
	return array;
}

static const char *state_of(const struct job_state *job)
{
	if (job_state_is_finishing(job))
		return "finishing";
	return job_state_get(job, "ready") ? "running" : "starting";
}

static json_t *job_to_json(const struct job_state *job, const struct usage *usage)
{
	struct words devices = job_state_get_all(job, "device");

	return json_pack("{ss ss? si ss so so so so sf sI sf so so so}", "id",
			 job_state_get(job, "id"), "name", job_state_get(job, "name"), "pid",
			 job->pid, "state", state_of(job), "scheduler_job_id",
			 json_from_text(job_state_get(job, "scheduler_job")), "image",
			 json_from_text(job_state_get(job, "image")), "command",
			 json_from_text(job_state_get(job, "command")), "directory",
			 json_from_text(job_state_get(job, "directory")), "age_seconds", usage->age,
			 "memory_bytes", (json_int_t)usage->memory_bytes, "cpu_seconds",
			 usage->cpu_seconds, "devices", json_from_words(&devices), "device_usage",
			 sampled_to_json(&usage->devices), "output", json_from_text(usage->output));
}

static void add_row(struct table *table, const struct job_state *job, const struct usage *usage)
{
	struct words devices = job_state_get_all(job, "device");
	const char *command = equal(state_of(job), "running") ? job_state_get(job, "command")
							      : format("(%s)", state_of(job));
	struct words loads = { 0 };

	list_each (device, &usage->devices)
		list_add(&loads, usage_present_to_text(device->usage));
	table_add(table, job_state_get(job, "id"), job_state_get(job, "name"),
		  job_state_get(job, "scheduler_job"), job_state_get(job, "image"),
		  human_duration((int)usage->age).text, human_size(usage->memory_bytes).text,
		  format("%.0f%%", usage->age > 0 ? 100 * usage->cpu_seconds / usage->age : 0),
		  text_join(&loads, ", "), text_join(&devices, ","), usage->output,
		  format("%.*s", COMMAND_SHOWN, command ? command : ""));
}

int command_ps(const struct command_line *line, struct error *err)
{
	struct job_states jobs;
	json_t *array = json_permanent(json_array());
	struct table table = { 0 };

	if (job_states_find(&jobs, err) < 0)
		return -1;
	table_add(&table, "ID", "NAME", "QUEUED AS", "IMAGE", "AGE", "MEMORY", "CPU", "GPU",
		  "DEVICES", "OUTPUT", "COMMAND");

	struct sampled_devices sampled = find_sampled(&jobs);

	list_each (job, &jobs) {
		struct usage usage = measure(job);

		usage.devices = sampled_of(job, &sampled);
		json_array_append_new(array, job_to_json(job, &usage));
		add_row(&table, job, &usage);
	}
	if (line->options.common.json)
		json_print(array);
	else
		table_print(&table);
	return 0;
}

/* TERM is passed on, because the session uses the caller's terminal. */
static struct exec_session session_for(const struct exec_options *options,
				       const struct words *operands, const struct job_state *job)
{
	struct exec_session session = { .directory = options->workdir };
	struct words passed = words_of("TERM"), own = job_state_get_all(job, "env");
	const char *history = words_value(&own, "HISTFILE");
	size_t first = operands->count > 1 && equal(operands->items[1], "--") ? 2 : 1;

	words_add_some(&session.command, operands->items + first, operands->count - first);
	if (!session.command.count) {
		session.is_shell = true;
		session.choices = shell_choices();
		shell_set_variables(&session.environment, job_state_get(job, "image"),
				    history ? history : "/dev/null");
	}
	words_append(&passed, &options->env);
	list_each (word, &passed)
		if (strchr(*word, '=') || getenv(*word))
			environment_put(&session.environment,
					strchr(*word, '=') ? *word
							   : format("%s=%s", *word, getenv(*word)),
					FROM_FLAG, origin_of(ORIGIN_OPTION, "--env"));
	return session;
}

int command_exec(const struct command_line *line, struct error *err)
{
	const char *word = line->operands.items[0];
	struct job_state *job = jobs_find_one(word, err);

	if (!job)
		return -1;

	struct exec_session session = session_for(&line->options.exec, &line->operands, job);

	jobs_join(job, word, &session, 0);
}

int command_stop(const struct command_line *line, struct error *err)
{
	const struct duration *grace = &line->options.stop.grace;
	const struct words *operands = &line->operands;
	struct job_states jobs;

	/* All are looked up first, so that a mistyped word stops nothing. */
	if (jobs_find_all(operands, &jobs, err) < 0)
		return operands->count > 1 ? fail_within(err, "none was stopped") : -1;
	return jobs_stop(&jobs, grace->is_given ? grace->seconds : -1, err);
}
