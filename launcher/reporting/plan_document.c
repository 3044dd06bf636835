#include "launcher/reporting/plan_document.h"

#include <sched.h>

#include "launcher/reporting/job_json.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"
#include "runtime/command/oci_hooks.h"
#include "runtime/plan/environment.h"

static json_t *mount_flags_to_json(const struct mount *mount)
{
	struct words flags = { 0 };

	words_add(&flags, mount->is_file ? "file" : NULL,
		  mount->is_unlistable ? "unlistable" : NULL,
		  mount->unless_in_image ? "unless-in-image" : NULL,
		  mount->needs_parent ? "only-if-parent-in-image" : NULL,
		  mount->keeps_image ? "keeps-image-files" : NULL,
		  mount->writable_parents ? "writable-parents" : NULL);
	return json_from_words(&flags);
}

static json_t *mount_to_json(const struct mount *mount)
{
	static const char *const kinds[] = {
		[MOUNT_BIND] = "bind",		 [MOUNT_DEVICE] = "device",
		[MOUNT_SCRATCH] = "scratch",	 [MOUNT_TMPFS] = "tmpfs",
		[MOUNT_PROC] = "proc",		 [MOUNT_PTS] = "devpts",
		[MOUNT_LINK] = "link",		 [MOUNT_COPY] = "copy",
		[MOUNT_DIRECTORY] = "directory", [MOUNT_PLACEHOLDER] = "stand-in",
		[MOUNT_FILE] = "file",		 [MOUNT_PACK] = "squashfs",
		[MOUNT_ROOT] = "image",
	};
	bool is_written = mount->kind == MOUNT_FILE;
	json_t *entry = json_pack(
		"{so ss so sb so so}", "target", json_from_text(mount->target), "kind",
		kinds[mount->kind], "source", json_from_text(is_written ? NULL : mount->source),
		"read_only", mount->read_only || mount->kind == MOUNT_PLACEHOLDER, "origin",
		json_from_text(origin_text(mount->origin)), "flags", mount_flags_to_json(mount));

	if (mount->libraries.count)
		json_object_set_new(entry, "libraries", json_from_words(&mount->libraries));
	else if (is_written)
		json_object_set_new(entry, "text",
				    json_from_text(text_span(mount->source, mount->size)));
	return entry;
}

static json_t *mounts_to_json(const struct mounts *mounts)
{
	json_t *array = json_array();

	list_each (mount, mounts)
		json_array_append_new(array, mount_to_json(mount));
	return array;
}

static json_t *overlays_to_json(const struct overlays *overlays)
{
	json_t *array = json_array();

	list_each (overlay, overlays)
		json_array_append_new(array, json_from_text(overlay->path));
	return array;
}

static json_t *ext3_overlays_to_json(const struct overlays *overlays)
{
	json_t *array = json_array();

	list_each (overlay, overlays)
		if (overlay->is_ext3)
			json_array_append_new(array, json_pack("{so sb}", "path",
							       json_from_text(overlay->path),
							       "is_written", overlay->is_written));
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

static json_t *hidden_unless(bool show_secrets, const char *text)
{
	return json_from_text(show_secrets || !text ? text : HIDDEN);
}

static json_t *words_to_json(struct words words, bool show_secrets)
{
	struct words shown = { 0 };

	list_each (word, &words)
		list_add(&shown, show_secrets ? *word : text_without_url_secrets(*word));
	return json_from_words(&shown);
}

static json_t *command_to_json(const struct plan *plan, bool show_secrets)
{
	const struct entrypoint *entrypoint = &plan->entrypoint;
	json_t *choices = json_array();

	list_each (choice, &plan->choices)
		json_array_append_new(choices, words_to_json(*choice, show_secrets));
	return json_pack("{so ss? s{so so sb} so sb sb}", "words",
			 words_to_json(plan_whole_command(plan), show_secrets), "origin",
			 origin_text(plan->command_origin), "entrypoint", "words",
			 words_to_json(entrypoint->words, show_secrets), "directory",
			 json_from_text(entrypoint->directory), "takes_job_script",
			 entrypoint->takes_job_script, "choices", choices, "is_shell",
			 plan->is_shell, "outlives_command", plan->outlives_command);
}

static json_t *hooks_to_json(const struct oci_hooks *hooks, bool show_secrets)
{
	json_t *array = json_array();

	list_each (hook, hooks) {
		struct words env = { 0 };

		list_each (assignment, &hook->env)
			list_add(&env, show_secrets ? *assignment
						    : format("%s=" HIDDEN,
							     text_before(*assignment, "=")));
		json_array_append_new(array, json_pack("{ss so so so so sf}", "stage",
						       hook_stage_names[hook->stage], "path",
						       json_from_text(hook->path), "args",
						       json_from_words(&hook->args), "origin",
						       json_from_text(origin_text(hook->origin)),
						       "env", json_from_words(&env),
						       "timeout_seconds", hook->seconds));
	}
	return array;
}

static json_t *annotations_to_json(const struct annotations *annotations, bool show_secrets)
{
	json_t *array = json_array();

	list_each (annotation, annotations)
		json_array_append_new(
			array, json_pack("{so so}", "key", json_from_text(annotation->key), "value",
					 hidden_unless(show_secrets, annotation->value)));
	return array;
}

static json_t *packs_to_json(const struct packs *packs)
{
	json_t *array = json_array();

	list_each (pack, packs)
		json_array_append_new(array,
				      json_pack("{so sI}", "path", json_from_text(pack->path),
						"offset", (json_int_t)pack->offset));
	return array;
}

static json_t *copies_to_json(const struct copy_ops *copy_ops)
{
	json_t *array = json_array();

	list_each (copy, copy_ops)
		json_array_append_new(array, json_pack("{so so so}", "source",
						       json_from_text(copy->source), "destination",
						       json_from_text(copy->destination), "origin",
						       json_from_text(origin_text(copy->origin))));
	return array;
}

static json_t *hints_to_json(const struct path_hints *hints)
{
	json_t *array = json_array();

	list_each (hint, hints)
		json_array_append_new(array, json_pack("{so so}", "unless_job_has",
						       json_from_text(hint->path), "text",
						       json_from_text(hint->text)));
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
	return json_pack("{sI sI so so so so so so}", "uid", (json_int_t)inner_uid(identity), "gid",
			 (json_int_t)inner_gid(identity), "user", json_from_text(identity->user),
			 "group", json_from_text(identity->group), "home",
			 json_from_text(identity->home), "full_name",
			 json_from_text(identity->full_name), "shell",
			 json_from_text(identity->shell), "image_user",
			 json_from_text(identity->image_user));
}

static json_t *root_to_json(const struct plan *plan)
{
	const struct plan_root *root = &plan->root;

	return json_pack("{sb so so so sb sb so so sI so so so so so so so sb sI sb}", "read_only",
			 root->read_only, "overlays", overlays_to_json(&root->overlays),
			 "writes_to", json_from_text(root->upper), "scratch",
			 json_from_text(plan->scratch), "runs_env_scripts", root->run_env_scripts,
			 "has_added_scripts", root->adds_scripts, "overlay_work",
			 json_from_text(root->work), "workspace", json_from_text(root->workspace),
			 "squashfs_offset", (json_int_t)root->offset, "server",
			 json_from_text(plan->server), "image_user", json_from_text(root->user),
			 "image_home", json_from_text(root->home), "hot_layers",
			 json_from_words(&root->hot_layers), "server_settings",
			 json_from_words(&plan->server_settings), "ext3_overlays",
			 ext3_overlays_to_json(&root->overlays), "overlay_server",
			 json_from_text(root->overlay_server), "is_writable_sandbox",
			 root->is_sandbox, "listed_owners", (json_int_t)root->owners.count,
			 "moves_used_directories", root->moves_used_directories);
}

static json_t *supervision_to_json(const struct plan *plan)
{
	const struct limits *limits = &plan->limits;

	return json_pack("{si sb so sb so so sb}", "first_cpu", (int)limits->first_cpu,
			 "memory_is_shared", limits->memory_is_shared, "cgroup",
			 json_from_text(limits->cgroup), "measures_memory", plan->measure_memory,
			 "shared_with_step", json_from_text(plan->step.name), "init_name",
			 json_from_text(plan->init_name), "stops_before_exec", plan->preflight);
}

static json_t *keeping_to_json(const struct plan *plan)
{
	static const char *const names[] = {
		[KEEP_NOTHING] = "nothing", [KEEP_RESULTS] = "results", [KEEP_ALL] = "all"
	};

	return json_pack("{ss so}", "files", names[plan->keeping], "home_paths",
			 json_from_words(&plan->home_paths));
}

static void put(json_t *document, const char *key, json_t *value)
{
	json_object_set_new(document, key, value);
}

const char *plan_document(const struct planned_job *job)
{
	const struct plan *plan = &job->plan;
	json_t *document = json_permanent(json_object());
	bool show_secrets = job->request->options.show_secrets;

	put(document, "image", image_to_json(job));
	put(document, "root", root_to_json(plan));
	put(document, "command", command_to_json(plan, show_secrets));
	put(document, "directory", json_from_text(plan->directory));
	if (plan->start.directory)
		put(document, "start",
		    json_pack("{so ss sb}", "directory", json_from_text(plan->start.directory),
			      "origin", origin_text(plan->start.origin), "only_if_it_holds_files",
			      plan->start.unless_empty));
	put(document, "other_directories", json_from_words(&plan->other_directories));
	put(document, "identity", identity_to_json(&plan->identity));
	put(document, "namespaces", namespaces_to_json(plan->namespaces));
	put(document, "hostname", json_from_text(plan->hostname));
	put(document, "allocation", allocation_to_json(&job->context->allocation));
	put(document, "limits", limits_to_json(&plan->limits));
	put(document, "supervision", supervision_to_json(plan));
	put(document, "devices", devices_to_json(&job->devices.chosen, false));
	put(document, "datasets", datasets_to_json(&job->datasets.mounted));
	put(document, "stages_datasets", json_boolean(job->request->options.stage));
	put(document, "packs", packs_to_json(&plan->packs));
	put(document, "mounts", mounts_to_json(&plan->mounts));
	put(document, "copies", copies_to_json(&plan->copy_ops));
	put(document, "scripts_to_repair", json_from_words(&plan->scripts_to_repair));
	put(document, "frozen_script", json_from_text(plan->frozen_script.path));
	put(document, "environment", environment_to_json(&plan->environment, show_secrets));
	put(document, "unset_variables", json_from_words(&plan->unset_variables));
	put(document, "adapts_locale", json_boolean(plan->adapts_locale));
	put(document, "app", json_from_text(plan->app));
	put(document, "environment_script", hidden_unless(show_secrets, plan->late_script));
	put(document, "more_path", json_from_words(&plan->more_path));
	put(document, "oci_hooks", hooks_to_json(&plan->hooks, show_secrets));
	put(document, "annotations", annotations_to_json(&plan->annotations, show_secrets));
	put(document, "hints", hints_to_json(&plan->hints));
	put(document, "keeping", keeping_to_json(plan));
	return json_as_lines(document);
}
