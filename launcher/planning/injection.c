/* The hooks put the chosen devices, and their libraries, into the plan. */
#include "launcher/planning/planner.h"

#include "launcher/devices/edits.h"
#include "launcher/devices/oci_files.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/environment.h"
#include "runtime/peek.h"

static struct words chosen_of(const struct planner *planner, const struct hook *hook)
{
	struct words ids = { 0 };

	list_each (device, &planner->devices)
		if (device->hook == hook)
			list_add(&ids, hook->kind ? device->id : device_name(device));
	return ids;
}

/* For an emulator a hook brings its software, and no device. */
static bool injects(const struct planner *planner, const struct hook *hook)
{
	return !planner->plan.rehearsal &&
	       (chosen_of(planner, hook).count ||
		(!planner->request.workspace && needs_only_emulator(&planner->needs, hook)));
}

static int take_edits(struct hook *hook, struct editor *editor, struct error *err)
{
	const json_t *answer = hook_finish(hook, err);
	struct words warnings = json_words_at(answer, "warnings"),
		     notes = json_words_at(answer, "notes");

	if (!answer)
		return -1;
	list_each (warning, &warnings)
		say("%s", *warning);
	list_each (note, &notes)
		say_detail("%s", *note);
	editor->origin = hook->kind ? format("the hook for %s", hook->kind) : "a CDI file";
	if (edits_apply(json_object_get(answer, "containerEdits"), editor, err) == 0)
		return 0;
	if (hook->kind)
		return fail_within(err, "the hook %s", hook->program);
	error_prepend(err, "the CDI file %s", json_text_at(answer, "files"));
	return fail_advice(err,
			   "if the driver has changed, an administrator has to write it again");
}

static int inject(struct planner *planner, const char *image, struct error *err)
{
	json_t *request = planner_hook_request(planner);
	struct editor editor = { .plan = &planner->plan };
	struct words kinds = { 0 };

	list_each (device, &planner->devices)
		if (!words_contain(&kinds, device->kind))
			list_add(&kinds, device->kind);
	json_object_update_new(request,
			       json_pack("{so so so so}", "kinds", json_from_words(&kinds), "image",
					 json_from_text(image), "library_path",
					 json_from_text(environment_get(&planner->plan.environment,
									"LD_LIBRARY_PATH")),
					 "python_path",
					 json_from_text(environment_get(&planner->plan.environment,
									"PYTHONPATH"))));
	list_each (hook, &planner->hooks) {
		struct words ids = chosen_of(planner, hook);

		json_object_set_new(request, "devices", json_from_words(&ids));
		if (injects(planner, hook) && hook_start(hook, "inject", request, err) < 0)
			return -1;
	}
	list_each (hook, &planner->hooks)
		if (injects(planner, hook) && take_edits(hook, &editor, err) < 0)
			return -1;
	edits_finish(&editor, image);
	return 0;
}

static bool may_name_file_in_image(const struct planner *planner)
{
	const json_t *file;
	size_t index;

	list_each (hook, &planner->hooks)
		json_array_foreach (hook->named_files, index, file)
			if (hook_knows(hook, "needs") && !chosen_of(planner, hook).count &&
			    !json_text_at(file, "host_path"))
				return true;
	return false;
}

static int consult_hooks(struct planner *planner, const char *image, struct error *err)
{
	if (may_name_file_in_image(planner) && plan_device_needs(planner, image, err) < 0)
		return -1;
	list_each (hook, &planner->hooks)
		if (injects(planner, hook))
			return inject(planner, image, err);
	return 0;
}

int plan_devices(struct planner *planner, struct error *err)
{
	struct plan *plan = &planner->plan;
	struct peek peek = { plan->root.is_file ? NULL : plan->root.path, -1, .server.socket = -1 };
	bool needs_image = may_name_file_in_image(planner);

	list_each (hook, &planner->hooks)
		needs_image |= hook->needs_image && injects(planner, hook);
	if (needs_image && peek_open(plan, &peek, err) < 0) {
		planner->refusal = REFUSED_FUSE;
		return -1;
	}

	int result = consult_hooks(planner, peek.path, err);

	peek_close(&peek);
	plan->annotations = planner->request.annotations;
	if (result == 0 && plan->root.workspace && plan->hooks.count)
		return fail(err,
			    "the hook %s may write to the root, and what it wrote would be saved "
			    "with it; leave out the devices",
			    plan->hooks.items[0].path);
	return result < 0 || plan->rehearsal || plan->root.workspace
		       ? result
		       : oci_files_apply(&planner->oci_files, planner->request.binds.count, plan,
					 err);
}
