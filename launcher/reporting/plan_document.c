#include "launcher/reporting/plan_document.h"

#include <sched.h>

#include "launcher/reporting/job_json.h"
#include "runtime/base/quoting.h"
#include "runtime/command/oci_hooks.h"
#include "runtime/plan/environment.h"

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

static json_t *identity_to_json(const struct identity *identity)
{
	return json_pack("{sI sI so so so}", "uid", (json_int_t)inner_uid(identity), "gid",
			 (json_int_t)inner_gid(identity), "user", json_from_text(identity->user),
			 "group", json_from_text(identity->group), "home",
			 json_from_text(identity->home));
}

const char *plan_document(const struct planned_job *job)
{
	const struct plan *plan = &job->plan;
	json_t *document = json_permanent(json_object());
	bool show_secrets = job->request->options.show_secrets;

	json_object_set_new(document, "image", image_to_json(job));
	json_object_set_new(document, "root",
			    json_pack("{sb so so so sb}", "read_only", plan->root.read_only,
				      "overlays", overlays_to_json(&plan->root.overlays),
				      "writes_to", json_from_text(plan->root.upper), "scratch",
				      json_from_text(plan->scratch), "runs_env_scripts",
				      plan->root.run_env_scripts));
	json_object_set_new(document, "command", command_to_json(plan, show_secrets));
	json_object_set_new(document, "directory", json_from_text(plan->directory));
	if (plan->start.directory)
		json_object_set_new(document, "start",
				    json_pack("{so ss sb}", "directory",
					      json_from_text(plan->start.directory), "origin",
					      origin_text(plan->start.origin),
					      "only_if_it_holds_files", plan->start.unless_empty));
	json_object_set_new(document, "identity", identity_to_json(&plan->identity));
	json_object_set_new(document, "namespaces", namespaces_to_json(plan->namespaces));
	json_object_set_new(document, "allocation", allocation_to_json(&job->context->allocation));
	json_object_set_new(document, "limits", limits_to_json(&plan->limits));
	json_object_set_new(document, "devices", devices_to_json(&job->devices.chosen, false));
	json_object_set_new(document, "datasets", datasets_to_json(&job->datasets.mounted));
	json_object_set_new(document, "mounts", mounts_to_json(&plan->mounts));
	json_object_set_new(document, "environment",
			    environment_to_json(&plan->environment, show_secrets));
	json_object_set_new(document, "more_path", json_from_words(&plan->more_path));
	json_object_set_new(document, "oci_hooks", hooks_to_json(&plan->hooks));
	return json_as_lines(document);
}
