#include "launcher/tracking/job_details.h"

#include <stdio.h>

#include "launcher/history/job_description.h"
#include "launcher/tracking/job_logs.h"
#include "launcher/tracking/job_summary.h"
#include "launcher/tracking/next_request.h"
#include "launcher/tracking/usage_chart.h"
#include "runtime/base/quoting.h"
#include "runtime/base/table.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

static const char *moment_in(const json_t *record, const char *key)
{
	double time = json_number_value(json_object_get(record, key));

	return time > 0 && time < 1e12 ? text_copy(human_moment((time_t)time, true).text) : NULL;
}

static const char *word_for(const struct chosen_job *chosen, const char *index)
{
	const char *id = past_job_id(&chosen->job);

	id = equal(chosen->job.first->scheduler, "pbs") ? text_before(id, ".[") : id;
	return index && *index ? format("%s_%s", id, index) : id;
}

static const char *plain_reason(const struct history_entry *run, const json_t *report)
{
	if (json_is_true(json_object_get(report, "was_told_to_end")))
		return "it was told to end, as by a cancellation or a preemption";
	if (run->phase != JOB_FAILED)
		return NULL;
	return equal(json_text_at(report, "ended_by") ? json_text_at(report, "ended_by") : "",
		     "exit")
		       ? format("its command exited with status %u; its log may say why",
				run->status)
		       : NULL;
}

static void print_why(const struct chosen_job *chosen, const json_t *record)
{
	const struct past_task *task = chosen_task(chosen);
	const struct history_entry *run = chosen_run(chosen);
	struct words reasons = { 0 }, recorded = json_words_at(record, "reasons");

	words_add(&reasons,
		  chosen->index && task ? task->remark : job_summary_remark(&chosen->job));
	if (run && record && !recorded.count)
		words_add(&recorded, plain_reason(run, json_object_get(record, "report")));
	list_each (reason, &recorded)
		list_add(&reasons, task && !job_phase_is_over(task->phase) && run
					   ? format("in attempt %u, %s", run->attempt, *reason)
					   : *reason);
	list_each (reason, &reasons)
		table_print_field(reason == reasons.items ? "Why" : "", *reason);
}

static void print_tasks(const struct chosen_job *chosen, const json_t *request)
{
	const struct past_task *shown = chosen_task(chosen);
	const struct indices failed = chosen_failed_indices(chosen, request);

	table_print_field("Failed", array_text_of(&failed));
	if (shown)
		table_print_field("Task",
				  format("%s, %s; the lines below are about it", shown->index,
					 task_summary_state(shown->phase, shown->status)));
}

static const char *code_text(const json_t *code)
{
	const char *commit = json_text_at(code, "commit"),
		   *changes = json_exact_at(code, "changes");

	if (!commit)
		return json_text_at(code, "failure")
			       ? format("not known: %s", json_text_at(code, "failure"))
			       : NULL;
	return format("commit %.12s%s", commit,
		      !changes	 ? ", with uncommitted changes that were not kept"
		      : *changes ? ", with uncommitted changes"
				 : "");
}

static void print_request(const struct chosen_job *chosen, const json_t *request)
{
	struct job_description job = job_description_of(request);
	const char *typed = json_exact_at(request, "image_as_typed"),
		   *log = job_log_place(chosen, request);

	list_each (dataset, &job.datasets)
		*dataset = text_replace(*dataset, "=", "@");
	table_print_field("Command", text_shell_line(&job.command));
	table_print_field("Options", text_shell_line(&job.options));
	table_print_field("Image", typed ? typed : job.image);
	table_print_field("", typed ? job.image : job.image_digest);
	table_print_field("Datasets", text_some_of(&job.datasets));
	table_print_field("Directory", job.workdir ? job.workdir : job.directory);
	table_print_field("Code", code_text(json_object_get(request, "code")));
	if (job.snapshot && is_directory(AT_FDCWD, job.snapshot))
		table_print_field("Snapshot", job.snapshot);
	table_print_field("Output", log);
	table_print_field("Submitted", moment_in(request, "submitted_at"));
}

static void print_run(const struct history_entry *run, const json_t *record)
{
	const json_t *report = json_object_get(record, "report"), *device;
	const char *changed = json_exact_at(record, "changed_code"),
		   *started = moment_in(record, "started_at"),
		   *ended = moment_in(record, "ended_at");
	struct words devices = { 0 };
	size_t index;

	json_array_foreach (json_object_get(report, "devices"), index, device)
		words_add(&devices,
			  json_text_at(device, json_text_at(device, "model") ? "model" : "id"));
	table_print_field("Started",
			  started && json_text_at(record, "node")
				  ? format("%s on %s", started, json_text_at(record, "node"))
				  : NULL);
	table_print_field("Ended",
			  ended ? format("%s, after %s, with status %u", ended,
					 human_duration((double)run->seconds).text, run->status)
				: NULL);
	table_print_field("Attempt", run->attempt > 1 ? format("%u", run->attempt) : NULL);
	table_print_field("Changed",
			  changed ? format("it ran after changes to %s", changed) : NULL);
	table_print_field("Devices", text_join(&devices, ", "));
	table_print_field("Kept", json_text_at(report, "kept_in"));
	if (report)
		table_print_field(
			"Used", format("%s of memory at most, and %.2f CPUs on average",
				       human_size(json_count_at(report, "peak_memory_bytes")).text,
				       json_number_value(json_object_get(report, "cpus_used"))));
	usage_chart_print(record);
}

/* A script of the user's own may have run berth several times in one job. */
static void print_steps(const struct chosen_job *chosen)
{
	const struct history_entry *shown = chosen_run(chosen);
	struct words steps = { 0 };

	list_each (entry, &chosen->job.entries)
		if (shown && entry != shown && *entry->run && equal(entry->task, shown->task) &&
		    entry->phase != JOB_SUBMITTED && !equal(entry->run, shown->run))
			list_add(&steps, format("%s (%s)", entry->run,
						task_summary_state(entry->phase, entry->status)));
	table_print_field("Other runs", text_some_of(&steps));
}

static void print_advice(const struct chosen_job *chosen, const struct next_request *next)
{
	bool has_failed_tasks =
		chosen->job.is_array && !chosen->index && job_has_failure(&chosen->job);

	if (!next->options.count && !has_failed_tasks)
		return;
	putchar('\n');
	table_print_field("Next time", text_join(&next->reasons, "; "));
	table_print_field(next->reasons.count ? "" : "Next time",
			  format("berth job rerun %s%s%s%s", has_failed_tasks ? "--failed " : "",
				 text_join(&next->options, " "), next->options.count ? " " : "",
				 text_shell_word(word_for(chosen, chosen->index))));
}

static void print_json(const struct chosen_job *chosen, json_t *request, json_t *record,
		       const struct next_request *next)
{
	json_t *all = json_permanent(job_summary_to_json(&chosen->job)), *tasks = json_array();

	list_each (task, &chosen->job.tasks)
		json_array_append_new(
			tasks, json_pack("{so ss si si}", "index",
					 json_from_text(*task->index ? task->index : NULL), "state",
					 job_phase_name(task->phase), "exit_status", task->status,
					 "attempt", task->entry ? task->entry->attempt : 0));
	json_object_update_new(all, json_pack("{so sO? sO? so so}", "started_tasks", tasks,
					      "request", request, "run", record, "output",
					      json_from_text(job_log_place(chosen, request)),
					      "next_options", json_from_words(&next->options)));
	json_print(all);
}

int job_details_print(const struct chosen_job *chosen, bool json, struct error *err)
{
	const struct past_job *job = &chosen->job;
	const struct past_task *task = chosen_task(chosen);
	const struct history_entry *run = chosen_run(chosen);
	const struct next_request next = next_request_for(chosen);
	json_t *request = chosen_job_request(chosen, err),
	       *record = run ? history_read(chosen->history, run->file, err) : NULL;

	if (json) {
		print_json(chosen, request, record, &next);
	} else {
		table_print_field("Job", format("%s, %s",
						chosen->index ? word_for(chosen, chosen->index)
							      : past_job_id(job),
						chosen->run && run ? run->name : job->first->name));
		table_print_field(
			"State",
			chosen->run && run ? task_summary_state(chosen_phase(chosen), run->status)
			: chosen->index
				? task_summary_state(chosen_phase(chosen), task ? task->status : 0)
				: job_summary_state(job));
		if (job->is_array && !chosen->index && !chosen->run)
			print_tasks(chosen, request);
		print_why(chosen, record);
		print_request(chosen, request);
		print_steps(chosen);
		if (run && record)
			print_run(run, record);
		print_advice(chosen, &next);
	}
	fflush(stdout);
	return request && (record || !run) ? 0 : -1;
}
