#include "launcher/planning/injection.h"

#include "launcher/devices/edits.h"
#include "launcher/devices/image_facts.h"
#include "launcher/devices/oci_files.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/plan/environment.h"
#include "runtime/root/image_preview.h"
#include "runtime/root/image_server.h"

struct injector {
	const struct device_request *request;
	bool starts_here;
	struct plan *plan;
	struct job_devices *devices;
	enum refusal *refusal;
};

struct injection {
	struct hook *hook;
	json_t *facts; /* cached facts about an image that is a file; or NULL */
	const json_t *answer;
};

struct injections LIST_OF(struct injection);

static struct words chosen_of(const struct injector *self, const struct hook *hook)
{
	struct words ids = { 0 };

	list_each (device, &self->devices->chosen)
		if (device->hook == hook)
			list_add(&ids, hook->kind ? device->id : device_name(device));
	return ids;
}

/* For a job that needs only an emulator, a hook injects its software without a device. */
static struct injections injections_for(const struct injector *self)
{
	const struct plan *plan = self->plan;
	struct injections injections = { 0 };

	list_each (hook, &self->devices->hooks) {
		bool emulates = !self->request->policy->keeps_root_clean &&
				needs_only_emulator(&self->devices->needs, hook);

		if (self->request->policy->checks_files_only ||
		    !(chosen_of(self, hook).count || emulates))
			continue;
		list_add(&injections,
			 { hook,
			   .facts = hook->needs_image && plan->root.is_file
					    ? image_facts_read(self->request->context->config.cache,
							       plan->root.file, hook)
					    : NULL });
	}
	return injections;
}

static json_t *request_for(const struct injector *self, const char *image)
{
	const struct environment *environment = &self->plan->environment;
	json_t *request = hook_request(self->request->context, self->request->workdir);
	struct words kinds = { 0 };

	list_each (device, &self->devices->chosen)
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

/* Asks the hooks that have not answered yet, in parallel. A hook that replies that it needs the
 * image is left without an answer. */
static int ask(const struct injector *self, struct injections *injections, const char *image,
	       struct error *err)
{
	list_each (each, injections) {
		json_t *request = each->answer ? NULL : request_for(self, image);
		struct words ids = chosen_of(self, each->hook);

		if (!request)
			continue;
		json_object_set_new(request, "devices", json_from_words(&ids));
		if (each->hook->needs_image && self->plan->root.is_file)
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
		if (image && self->plan->root.is_file)
			image_facts_write(self->request->context->config.cache,
					  self->plan->root.file, each->hook,
					  json_object_get(each->answer, "image_facts"));
	}
	return 0;
}

static int take_edits(const struct injection *injection, struct edit_context *edits,
		      struct error *err)
{
	const struct hook *hook = injection->hook;
	struct words warnings = json_words_at(injection->answer, "warnings"),
		     notes = json_words_at(injection->answer, "notes");

	list_each (warning, &warnings)
		say("%s", *warning);
	list_each (note, &notes)
		say_detail("%s", *note);
	edits->origin = origin_of(hook->kind ? ORIGIN_DEVICE_HOOK : ORIGIN_CDI_FILE, hook->kind);
	if (edits_apply(json_object_get(injection->answer, "containerEdits"), edits, err) == 0)
		return 0;
	if (hook->kind)
		return fail_within(err, "the hook %s", hook->program);
	error_prepend(err, "the CDI file %s", json_text_at(injection->answer, "files"));
	return fail_advice(err,
			   "if the driver has changed, an administrator has to write it again");
}

static bool may_name_file_in_image(const struct injector *self)
{
	const json_t *file;
	size_t index;

	list_each (hook, &self->devices->hooks)
		json_array_foreach (hook->named_files, index, file)
			if (hook_knows(hook, "needs") && !chosen_of(self, hook).count &&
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

static int open_image(const struct injector *self, struct image_preview *preview, struct error *err)
{
	if (preview->path || image_preview_open(self->plan, preview, err) == 0)
		return 0;
	*self->refusal = REFUSED_FUSE;
	return -1;
}

/* The image's server then loads while the hooks work. It is not started for a rank, which may join
 * the root of another rank and need no server. */
static void start_server_early(const struct injector *self)
{
	struct plan *plan = self->plan;
	struct image_server *server = allocate_permanent(sizeof *server);
	struct error ignored;

	if (image_server_is_needed(plan) && !plan->step.name && self->starts_here &&
	    image_server_start(plan, server, &ignored) == 0)
		plan->started_server = server;
}

/* Mounting an image takes longer than all the hooks, so it is done only if a hook must read it. */
static int inject(const struct injector *self, struct error *err)
{
	struct plan *plan = self->plan;
	scoped(image_preview_close) struct image_preview preview = {
		plan->root.is_file ? NULL : plan->root.path, -1, .server.socket = -1
	};
	struct edit_context edits = { .plan = plan };

	if (may_name_file_in_image(self) &&
	    (open_image(self, &preview, err) < 0 ||
	     job_devices_ask_needs(self->request, preview.path, self->devices, err) < 0))
		return -1;

	struct injections injections = injections_for(self);

	if (injections.count)
		start_server_early(self);
	if (!preview.path && can_do_without_image(&injections) &&
	    ask(self, &injections, NULL, err) < 0)
		return -1;
	if (!all_answered(&injections) &&
	    (open_image(self, &preview, err) < 0 || ask(self, &injections, preview.path, err) < 0))
		return -1;
	list_each (each, &injections)
		if (take_edits(each, &edits, err) < 0)
			return -1;
	edits_finish(&edits);
	return 0;
}

int plan_injection(const struct device_request *request, bool starts_here, struct plan *plan,
		   struct job_devices *devices, enum refusal *refusal, struct error *err)
{
	int result =
		inject(&(struct injector){ request, starts_here, plan, devices, refusal }, err);

	hooks_stop(&devices->hooks);
	if (result < 0 && plan->started_server)
		image_server_stop(plan->started_server);
	return result;
}

int plan_oci_hooks(const struct device_request *request, const struct oci_hook_files *files,
		   bool has_binds, struct plan *plan, struct error *err)
{
	const struct device_policy *policy = request->policy;

	plan->annotations = request->options->annotations;
	if (policy->keeps_root_clean && plan->hooks.count)
		return fail(err,
			    "the hook %s may write to the root, and what it wrote would be saved "
			    "with it; leave out the devices",
			    plan->hooks.items[0].path);
	return policy->keeps_root_clean || policy->checks_files_only
		       ? 0
		       : oci_files_apply(files, has_binds, plan, err);
}
