#include "launcher/reporting/report_document.h"

#include "launcher/reporting/job_json.h"
#include "runtime/base/path.h"

static json_t *leftovers_to_json(const struct leftovers *leftovers)
{
	json_t *array = json_array();

	array_each (process, leftovers->named)
		if (process->pid)
			json_array_append_new(array,
					      json_pack("{si so si}", "pid", process->pid, "name",
							json_from_text(process->name.text),
							"signal", process->signal));
	return array;
}

json_t *report_to_json(const struct planned_job *job, const struct outcome *outcome,
		       const struct lost_files *lost, const struct error *failure)
{
	static const char *const endings[] = { [ENDED_BY_ERROR] = "error",
					       [ENDED_BY_EXIT] = "exit",
					       [ENDED_BY_SIGNAL] = "signal",
					       [ENDED_BY_TIME] = "time-limit",
					       [ENDED_BY_MEMORY] = "memory-limit" };
	json_t *report = json_permanent(json_object());

	/* New keys go last, so that the lines of the older ones stay in their places. */
	json_object_set_new(report, "exit_status", json_integer(outcome->exit_status));
	json_object_set_new(report, "ended_by", json_string(endings[outcome->ended_by]));
	json_object_set_new(report, "wall_seconds", json_real(outcome->wall_seconds));
	json_object_set_new(report, "cpu_seconds", json_real(outcome->cpu_seconds));
	json_object_set_new(report, "peak_memory_bytes",
			    json_integer((json_int_t)outcome->peak_memory_bytes));
	json_object_set_new(report, "image", image_to_json(job));
	json_object_set_new(report, "limits", limits_to_json(&job->plan.limits));
	json_object_set_new(report, "devices", devices_to_json(&job->devices.chosen, true));
	json_object_set_new(report, "datasets", datasets_to_json(&job->datasets.mounted));
	json_object_set_new(report, "lost_files", json_from_words(&lost->all.paths));
	json_object_set_new(report, "lost_file_count", json_integer((json_int_t)lost->all.count));
	json_object_set_new(report, "signal",
			    outcome->signal ? json_integer(outcome->signal) : json_null());
	json_object_set_new(report, "was_told_to_end", json_boolean(outcome->was_terminated));
	json_object_set_new(report, "error", json_from_text(failure ? failure->text : NULL));
	json_object_set_new(report, "cpus_used",
			    json_real(outcome->wall_seconds > 0
					      ? outcome->cpu_seconds / outcome->wall_seconds
					      : 0));
	json_object_set_new(report, "read_bytes", json_integer((json_int_t)outcome->read_bytes));
	json_object_set_new(report, "written_bytes",
			    json_integer((json_int_t)outcome->written_bytes));
	json_object_set_new(report, "oom_kills", json_integer(outcome->oom_kills));
	json_object_set_new(report, "input_errors", json_from_words(&outcome->input_errors));
	json_object_set_new(report, "allocation", allocation_to_json(&job->context->allocation));
	json_object_set_new(report, "kept_in",
			    json_from_text(lost->kept_in ? path_absolute(lost->kept_in) : NULL));
	json_object_set_new(report, "kept_file_count", json_integer((json_int_t)lost->kept_count));
	json_object_set_new(report, "left_in_scratch", json_from_text(lost->preserved_in));
	json_object_set_new(report, "ended_processes", leftovers_to_json(&outcome->leftovers));
	json_object_set_new(report, "ended_process_count", json_integer(outcome->leftovers.count));
	json_object_set_new(report, "nearby_oom_kills", json_integer(outcome->nearby_oom_kills));
	return report;
}

const char *report_document(const struct planned_job *job, const struct outcome *outcome,
			    const struct lost_files *lost, const struct error *failure)
{
	return json_as_lines(report_to_json(job, outcome, lost, failure));
}
