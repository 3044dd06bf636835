#include "runtime/command/oci_hooks.h"

#include <sys/wait.h>

#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/spawn.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

#define OCI_VERSION "1.0.2"

const char *const hook_stage_names[STAGE_COUNT] = {
	[STAGE_PRESTART] = "prestart",
	[STAGE_CREATE_RUNTIME] = "createRuntime",
	[STAGE_CREATE_CONTAINER] = "createContainer",
	[STAGE_START_CONTAINER] = "startContainer",
	[STAGE_POSTSTART] = "poststart",
	[STAGE_POSTSTOP] = "poststop",
};

bool oci_hooks_at(const struct plan *plan, enum hook_stage stage)
{
	list_each (hook, &plan->hooks)
		if (hook->stage == stage)
			return true;
	return false;
}

static json_t *annotations_of(const struct plan *plan)
{
	json_t *object = json_object();

	list_each (annotation, &plan->annotations)
		json_object_set_new(object, annotation->key, json_from_text(annotation->value));
	return object;
}

int oci_hooks_write_bundle(const struct plan *plan, const char *bundle, struct error *err)
{
	json_t *variables = json_array(), *mounts = json_array();

	for (char *const *next = environment_export(&plan->environment); *next; next++)
		json_array_append_new(variables, json_from_text(*next));
	list_each (mount, &plan->mounts)
		if (mount->kind == MOUNT_BIND)
			json_array_append_new(mounts,
					      json_pack("{so so ss s[ss]}", "destination",
							json_from_text(mount->target), "source",
							json_from_text(mount->source), "type",
							"bind", "options", "rbind",
							mount->read_only ? "ro" : "rw"));

	const struct words command = plan_whole_command(plan);
	json_t *process = json_pack("{so so so s{sI sI}}", "args", json_from_words(&command), "env",
				    variables, "cwd", json_from_text(plan->directory), "user",
				    "uid", (json_int_t)inner_uid(&plan->identity), "gid",
				    (json_int_t)inner_gid(&plan->identity));
	const char *text = json_format(json_permanent(
		json_pack("{ss s{so} so so so s{}}", "ociVersion", OCI_VERSION, "root", "path",
			  json_from_text(path_join(bundle, "root")), "process", process, "mounts",
			  mounts, "annotations", annotations_of(plan), "linux")));

	if (file_write(AT_FDCWD, path_join(bundle, "config.json"), text, strlen(text), 0600) < 0)
		return fail_errno(err, "write config.json in %s, for the OCI hooks", bundle);
	return 0;
}

static int run_hook(const struct oci_hook *hook, const char *state, struct error *err)
{
	static const char *const no_variables[] = { NULL };
	struct spawned child;

	if (spawn_run((struct spawn){ hook->args.items, hook->path,
				      hook->env.count ? hook->env.items : no_variables, state,
				      hook->seconds, .own_group = true, .with_errors = true },
		      &child, err) < 0)
		return -1;
	if (!child.status)
		return 0;
	error_set(err, "it exited with status %d", WEXITSTATUS(child.status));
	return *spawn_last_line(&child) ? fail_advice(err, "it said: %s", spawn_last_line(&child))
					: -1;
}

int oci_hooks_run(const struct plan *plan, enum hook_stage stage, const char *bundle, pid_t pid,
		  struct error *err)
{
	if (!oci_hooks_at(plan, stage))
		return 0;

	const char *status = stage == STAGE_POSTSTOP	      ? "stopped"
			     : stage == STAGE_POSTSTART	      ? "running"
			     : stage == STAGE_START_CONTAINER ? "created"
							      : "creating";
	const char *state = json_format(json_permanent(
		json_pack("{ss ss ss si so so}", "ociVersion", OCI_VERSION, "id", path_name(bundle),
			  "status", status, "pid", pid, "bundle", json_from_text(bundle),
			  "annotations", annotations_of(plan))));

	list_each (hook, &plan->hooks) {
		if (hook->stage != stage || run_hook(hook, state, err) == 0)
			continue;
		error_prepend(err, "the %s hook %s, from %s", hook_stage_names[stage], hook->path,
			      origin_text(hook->origin));
		if (stage != STAGE_POSTSTOP)
			return -1;
		say("%s", err->text);
	}
	return 0;
}
