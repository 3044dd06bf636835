#include "launcher/reporting/documents.h"

#include <sched.h>

#include "launcher/devices/usage.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/command/oci_hooks.h"
#include "runtime/plan/environment.h"

static json_t *limit_to_json(const struct limit *limit)
{
	static const char *const enforcers[] = { [BY_WATCHDOG] = "watchdog",
						 [BY_CGROUP] = "cgroup",
						 [BY_AFFINITY] = "affinity",
						 [BY_SCHEDULER] = "scheduler",
						 [BY_NOBODY] = "nobody" };
	json_int_t whole = (json_int_t)limit->value;

	if (limit->origin.kind == ORIGIN_NONE)
		return json_null();
	return json_pack(
		"{so ss ss}", "value",
		(double)whole == limit->value ? json_integer(whole) : json_real(limit->value),
		"origin", origin_text(limit->origin), "enforced_by", enforcers[limit->enforcer]);
}

static json_t *limits_to_json(const struct limits *limits)
{
	return json_pack("{so so so so so}", "memory_bytes", limit_to_json(&limits->memory_bytes),
			 "cpus", limit_to_json(&limits->cpus), "time_seconds",
			 limit_to_json(&limits->seconds), "grace_seconds",
			 limit_to_json(&limits->grace_seconds), "deadline",
			 limit_to_json(&limits->deadline));
}

static json_t *number_or_null(const char *digits)
{
	return digits ? json_integer(strtoll(digits, NULL, 10)) : json_null();
}

static json_t *allocation_to_json(const struct allocation *allocation)
{
	return json_pack("{ss? so so so so si}", "scheduler", allocation->scheduler, "job_id",
			 json_from_text(allocation->job_id), "array_id",
			 json_from_text(allocation->array_id), "array_index",
			 number_or_null(allocation->array_index), "rank",
			 number_or_null(allocation->rank), "ranks_on_node",
			 allocation->step.name ? (int)allocation->step.ranks : 1);
}

static json_t *devices_to_json(const struct devices *devices, bool with_usage)
{
	json_t *array = json_array();

	list_each (device, devices) {
		json_t *entry = json_pack("{ss so ss?}", "kind", device->kind, "id",
					  json_from_text(device->id), "model", device->model);

		if (with_usage && device->hook && hook_knows(device->hook, "usage"))
			json_object_update_new(entry, usage_summary_to_json(device->usage));
		json_array_append_new(array, entry);
	}
	return array;
}

static json_t *datasets_to_json(const struct datasets *datasets)
{
	json_t *array = json_array();

	list_each (dataset, datasets)
		json_array_append_new(array,
				      json_pack("{so so}", "name", json_from_text(dataset->name),
						"version", json_from_text(dataset->version)));
	return array;
}

const char *document_image_reference(const struct planner *planner)
{
	const char *typed = planner->request.images.items[0];

	return text_matches(typed, "*://*@*/* http*://* *:*@*/*") ? url_without_secrets(typed)
								  : typed;
}

static json_t *image_to_json(const struct planner *planner)
{
	static const char *const places[] = { [PLACE_DIRECTORY] = "the directory",
					      [PLACE_FILE] = "the file",
					      [PLACE_CACHE] = "the cache",
					      [PLACE_LIBRARY] = "the library" };
	const struct image *image = &planner->image;

	return json_pack("{so ss? ss? so ss?}", "reference",
			 json_from_text(document_image_reference(planner)), "digest",
			 image->record.digest, "origin", places[image->place], "path",
			 json_from_text(image->path), "access",
			 !image->path	  ? NULL
			 : image->is_file ? "mounted"
					  : "unpacked");
}

static json_t *mounts_to_json(const struct mounts *mounts)
{
	static const char *const kinds[] = {
		[MOUNT_BIND] = "bind",
		[MOUNT_DEVICE] = "device",
		[MOUNT_SCRATCH] = "scratch",
		[MOUNT_TMPFS] = "tmpfs",
		[MOUNT_PROC] = "proc",
		[MOUNT_PTS] = "devpts",
		[MOUNT_LINK] = "link",
		[MOUNT_COPY] = "copy",
		[MOUNT_PLACEHOLDER] = "stand-in",
		[MOUNT_FILE] = "file",
		[MOUNT_PACK] = "squashfs",
	};
	json_t *array = json_array();

	list_each (mount, mounts)
		json_array_append_new(
			array,
			json_pack("{so ss so sb so}", "target", json_from_text(mount->target),
				  "kind", kinds[mount->kind], "source",
				  json_from_text(mount->kind == MOUNT_FILE ? NULL : mount->source),
				  "read_only", mount->read_only || mount->kind == MOUNT_PLACEHOLDER,
				  "origin", json_from_text(origin_text(mount->origin))));
	return array;
}

static json_t *overlays_to_json(const struct overlays *overlays)
{
	json_t *array = json_array();

	list_each (overlay, overlays)
		json_array_append_new(array, json_from_text(overlay->path));
	return array;
}

static const char *shown_value(const struct variable *variable, bool show_secrets)
{
	if (show_secrets || !variable->value || !*variable->value)
		return variable->value;
	return variable_may_be_secret(variable) ? HIDDEN
						: text_without_url_secrets(variable->value);
}

static json_t *environment_to_json(const struct environment *environment, bool show_secrets)
{
	json_t *array = json_array();

	list_each (variable, environment)
		json_array_append_new(
			array,
			json_pack("{so so so}", "name", json_from_text(variable->name), "value",
				  json_from_text(shown_value(variable, show_secrets)), "origin",
				  json_from_text(origin_text(variable->origin))));
	return array;
}

static json_t *command_to_json(const struct plan *plan, bool show_secrets)
{
	struct words whole = plan_whole_command(plan), shown = { 0 };

	list_each (word, &whole)
		list_add(&shown, show_secrets ? *word : text_without_url_secrets(*word));
	return json_pack("{so ss}", "words", json_from_words(&shown), "origin",
			 origin_text(plan->command_origin));
}

static json_t *hooks_to_json(const struct oci_hooks *hooks)
{
	json_t *array = json_array();

	list_each (hook, hooks)
		json_array_append_new(array, json_pack("{ss so so so}", "stage",
						       hook_stage_names[hook->stage], "path",
						       json_from_text(hook->path), "args",
						       json_from_words(&hook->args), "origin",
						       json_from_text(origin_text(hook->origin))));
	return array;
}

static json_t *namespaces_to_json(int flags)
{
	static const struct {
		int flag;
		const char *name;
	} kinds[] = { { 0, "user" },	       { 0, "mount" },		{ CLONE_NEWPID, "pid" },
		      { CLONE_NEWNET, "net" }, { CLONE_NEWIPC, "ipc" }, { CLONE_NEWUTS, "uts" } };
	json_t *array = json_array();

	array_each (kind, kinds)
		if (!kind->flag || (flags & kind->flag))
			json_array_append_new(array,
					      json_pack("{ss ss}", "name", kind->name, "origin",
							kind->flag ? "--unshare" : "berth"));
	return array;
}

static const char *on_one_line(const json_t *value)
{
	auto_free char *text =
		json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));

	return text_copy(text ? text : "null");
}

/* JSON with a line for each entry, so that it reads like a table and suits grep. */
static const char *as_lines(json_t *document)
{
	struct words members = { 0 };
	json_t *value, *entry;
	const char *key;
	size_t index;

	json_object_foreach (document, key, value) {
		struct words entries = { 0 };

		json_array_foreach (value, index, entry)
			list_add(&entries, on_one_line(entry));
		list_add(&members, format("  \"%s\": %s", key,
					  entries.count ? format("[\n    %s\n  ]",
								 text_join(&entries, ",\n    "))
							: on_one_line(value)));
	}
	return format("{\n%s\n}\n", text_join(&members, ",\n"));
}

static void put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value);
}

static json_t *identity_to_json(const struct identity *identity)
{
	return json_pack("{sI sI so so so}", "uid", (json_int_t)inner_uid(identity), "gid",
			 (json_int_t)inner_gid(identity), "user", json_from_text(identity->user),
			 "group", json_from_text(identity->group), "home",
			 json_from_text(identity->home));
}

const char *document_plan(const struct planner *planner)
{
	const struct plan *plan = &planner->plan;
	json_t *document = json_permanent(json_object());
	bool show_secrets = planner->request.show_secrets;

	put(document, "image", image_to_json(planner));
	put(document, "root",
	    json_pack("{sb so so so sb}", "read_only", plan->root.read_only, "overlays",
		      overlays_to_json(&plan->root.overlays), "writes_to",
		      json_from_text(plan->root.upper), "scratch", json_from_text(plan->scratch),
		      "runs_env_scripts", plan->root.run_env_scripts));
	put(document, "command", command_to_json(plan, show_secrets));
	put(document, "directory", json_from_text(plan->directory));
	if (plan->start.directory)
		put(document, "start",
		    json_pack("{so ss sb}", "directory", json_from_text(plan->start.directory),
			      "origin", origin_text(plan->start.origin), "only_if_it_holds_files",
			      plan->start.unless_empty));
	put(document, "identity", identity_to_json(&plan->identity));
	put(document, "namespaces", namespaces_to_json(plan->namespaces));
	put(document, "allocation", allocation_to_json(&planner->allocation));
	put(document, "limits", limits_to_json(&plan->limits));
	put(document, "devices", devices_to_json(&planner->devices, false));
	put(document, "datasets", datasets_to_json(&planner->datasets));
	put(document, "mounts", mounts_to_json(&plan->mounts));
	put(document, "environment", environment_to_json(&plan->environment, show_secrets));
	put(document, "more_path", json_from_words(&plan->more_path));
	put(document, "oci_hooks", hooks_to_json(&plan->hooks));
	return as_lines(document);
}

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

const char *document_report(const struct planner *planner, const struct outcome *outcome,
			    const struct lost_files *lost, const struct error *failure)
{
	static const char *const endings[] = { [ENDED_BY_ERROR] = "error",
					       [ENDED_BY_EXIT] = "exit",
					       [ENDED_BY_SIGNAL] = "signal",
					       [ENDED_BY_TIME] = "time-limit",
					       [ENDED_BY_MEMORY] = "memory-limit" };
	json_t *report = json_permanent(json_object());

	put(report, "exit_status", json_integer(outcome->exit_status));
	put(report, "ended_by", json_string(endings[outcome->ended_by]));
	put(report, "wall_seconds", json_real(outcome->wall_seconds));
	put(report, "cpu_seconds", json_real(outcome->cpu_seconds));
	put(report, "peak_memory_bytes", json_integer((json_int_t)outcome->peak_memory_bytes));
	put(report, "image", image_to_json(planner));
	put(report, "limits", limits_to_json(&planner->plan.limits));
	put(report, "devices", devices_to_json(&planner->devices, true));
	put(report, "datasets", datasets_to_json(&planner->datasets));
	put(report, "lost_files", json_from_words(&lost->all.paths));
	put(report, "lost_file_count", json_integer((json_int_t)lost->all.count));
	put(report, "signal", outcome->signal ? json_integer(outcome->signal) : json_null());
	put(report, "was_told_to_end", json_boolean(outcome->was_told_to_end));
	put(report, "error", json_from_text(failure ? failure->text : NULL));
	put(report, "cpus_used",
	    json_real(outcome->wall_seconds > 0 ? outcome->cpu_seconds / outcome->wall_seconds
						: 0));
	put(report, "read_bytes", json_integer((json_int_t)outcome->read_bytes));
	put(report, "written_bytes", json_integer((json_int_t)outcome->written_bytes));
	put(report, "oom_kills", json_integer(outcome->oom_kills));
	put(report, "input_errors", json_from_words(&outcome->input_errors));
	put(report, "allocation", allocation_to_json(&planner->allocation));
	put(report, "kept_in", json_from_text(lost->kept_in ? path_absolute(lost->kept_in) : NULL));
	put(report, "kept_file_count", json_integer((json_int_t)lost->kept_count));
	put(report, "left_in_scratch", json_from_text(lost->preserved_in));
	put(report, "ended_processes", leftovers_to_json(&outcome->leftovers));
	put(report, "ended_process_count", json_integer(outcome->leftovers.count));
	put(report, "nearby_oom_kills", json_integer(outcome->nearby_oom_kills));
	return as_lines(report);
}
