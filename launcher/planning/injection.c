/* The hooks put the chosen devices, and their libraries, into the plan. */
#include "launcher/planning/planner.h"

#include "launcher/devices/edits.h"
#include "launcher/devices/image_facts.h"
#include "launcher/devices/oci_files.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"
#include "runtime/root/image_preview.h"

struct injection {
	struct hook *hook;
	json_t *facts; /* of an image that is a file, from the cache; or NULL */
	const json_t *answer;
};

struct injections LIST_OF(struct injection);

static struct words chosen_of(const struct planner *planner, const struct hook *hook)
{
	struct words ids = { 0 };

	list_each (device, &planner->devices)
		if (device->hook == hook)
			list_add(&ids, hook->kind ? device->id : device_name(device));
	return ids;
}

/* For an emulator a hook brings its software, and no device. */
static struct injections injections_for(const struct planner *planner)
{
	const struct plan *plan = &planner->plan;
	struct injections injections = { 0 };

	list_each (hook, &planner->hooks) {
		bool emulates =
			!planner->request.workspace && needs_only_emulator(&planner->needs, hook);

		if (plan->preflight || !(chosen_of(planner, hook).count || emulates))
			continue;
		list_add(&injections,
			 { hook, .facts = hook->needs_image && plan->root.is_file
						  ? image_facts_read(planner->config.cache,
								     plan->root.file, hook)
						  : NULL });
	}
	return injections;
}

static json_t *request_for(const struct planner *planner, const char *image)
{
	const struct environment *environment = &planner->plan.environment;
	json_t *request = planner_hook_request(planner);
	struct words kinds = { 0 };

	list_each (device, &planner->devices)
		if (!words_contain(&kinds, device->kind))
			list_add(&kinds, device->kind);
	json_object_update_new(
		request, json_pack("{so so so so}", "kinds", json_from_words(&kinds), "image",
				   json_from_text(image), "library_path",
				   json_from_text(environment_get(environment, "LD_LIBRARY_PATH")),
				   "python_path",
				   json_from_text(environment_get(environment, "PYTHONPATH"))));
	return request;
}

/* Those that have no answer yet, side by side. One that asks for the image still has none. */
static int ask(const struct planner *planner, struct injections *injections, const char *image,
	       struct error *err)
{
	list_each (each, injections) {
		json_t *request = each->answer ? NULL : request_for(planner, image);
		struct words ids = chosen_of(planner, each->hook);

		if (!request)
			continue;
		json_object_set_new(request, "devices", json_from_words(&ids));
		if (each->hook->needs_image && planner->plan.root.is_file)
			json_object_set_new(request, "image_facts",
					    each->facts ? json_incref(each->facts) : json_object());
		if (hook_start(each->hook, "inject", request, err) < 0)
			return -1;
	}
	list_each (each, injections) {
		if (each->answer)
			continue;
		if (!(each->answer = hook_finish(each->hook, err)))
			return -1;
		if (!image && json_is_true(json_object_get(each->answer, "needs_image"))) {
			each->answer = NULL;
			continue;
		}
		if (image && planner->plan.root.is_file)
			image_facts_write(planner->config.cache, planner->plan.root.file,
					  each->hook, json_object_get(each->answer, "image_facts"));
	}
	return 0;
}

static int take_edits(const struct injection *injection, struct editor *editor, struct error *err)
{
	const struct hook *hook = injection->hook;
	struct words warnings = json_words_at(injection->answer, "warnings"),
		     notes = json_words_at(injection->answer, "notes");

	list_each (warning, &warnings)
		say("%s", *warning);
	list_each (note, &notes)
		say_detail("%s", *note);
	editor->origin = origin_of(hook->kind ? ORIGIN_DEVICE_HOOK : ORIGIN_CDI_FILE, hook->kind);
	if (edits_apply(json_object_get(injection->answer, "containerEdits"), editor, err) == 0)
		return 0;
	if (hook->kind)
		return fail_within(err, "the hook %s", hook->program);
	error_prepend(err, "the CDI file %s", json_text_at(injection->answer, "files"));
	return fail_advice(err,
			   "if the driver has changed, an administrator has to write it again");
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

static bool can_do_without_image(const struct injections *injections)
{
	list_each (each, injections)
		if (each->hook->needs_image && !each->facts)
			return false;
	return true;
}

static bool all_answered(const struct injections *injections)
{
	list_each (each, injections)
		if (!each->answer)
			return false;
	return true;
}

static int open_image(struct planner *planner, struct image_preview *preview, struct error *err)
{
	if (preview->path || image_preview_open(&planner->plan, preview, err) == 0)
		return 0;
	planner->refusal = REFUSED_FUSE;
	return -1;
}

/*
 * It then loads while the hooks work. A rank may never need it, and a detached job goes on in
 * another process, whose child it would not be.
 */
static void start_server_early(struct planner *planner)
{
	struct plan *plan = &planner->plan;
	struct image_server *server = allocate_permanent(sizeof *server);
	struct error ignored;

	if (image_server_is_needed(plan) && !plan->step.name && !planner->request.detach &&
	    !planner->request.dry_run && image_server_start(plan, server, &ignored) == 0)
		plan->started_server = server;
}

/* Mounting an image takes longer than all the hooks do, so it is done only if one has to look. */
static int inject(struct planner *planner, struct error *err)
{
	struct plan *plan = &planner->plan;
	scoped(image_preview_close) struct image_preview preview = {
		plan->root.is_file ? NULL : plan->root.path, -1, .server.socket = -1
	};
	struct editor editor = { .plan = plan };

	if (may_name_file_in_image(planner) && (open_image(planner, &preview, err) < 0 ||
						plan_device_needs(planner, preview.path, err) < 0))
		return -1;

	struct injections injections = injections_for(planner);

	if (injections.count)
		start_server_early(planner);
	if (!preview.path && can_do_without_image(&injections) &&
	    ask(planner, &injections, NULL, err) < 0)
		return -1;
	if (!all_answered(&injections) && (open_image(planner, &preview, err) < 0 ||
					   ask(planner, &injections, preview.path, err) < 0))
		return -1;
	list_each (each, &injections)
		if (take_edits(each, &editor, err) < 0)
			return -1;
	edits_finish(&editor);
	return 0;
}

int plan_devices(struct planner *planner, struct error *err)
{
	struct plan *plan = &planner->plan;
	int result = inject(planner, err);

	hooks_dismiss(&planner->hooks);
	if (result < 0 && plan->started_server)
		image_server_stop(plan->started_server);
	plan->annotations = planner->request.annotations;
	if (result == 0 && plan->root.workspace && plan->hooks.count)
		return fail(err,
			    "the hook %s may write to the root, and what it wrote would be saved "
			    "with it; leave out the devices",
			    plan->hooks.items[0].path);
	return result < 0 || plan->preflight || plan->root.workspace
		       ? result
		       : oci_files_apply(&planner->oci_files, planner->request.binds.count, plan,
					 err);
}
