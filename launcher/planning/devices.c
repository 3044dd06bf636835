/* The devices station: ask the hooks what there is, choose, and have the hooks inject it. */
#include "launcher/planning/planner.h"

#include <errno.h>
#include <unistd.h>

#include "launcher/devices/choice.h"
#include "launcher/devices/edits.h"
#include "launcher/devices/named_files.h"
#include "launcher/devices/oci_files.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/environment.h"
#include "runtime/peek.h"

static int plan_node(struct planner *planner, const char *word, struct error *err)
{
	const char *path = path_absolute(word);
	struct stat status;

	if (stat(path, &status) < 0) {
		error_set_errno(err, "--device %s", word);
		return fail_advice(err, "give a node in /dev, or KIND=ID");
	}
	if (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode))
		return fail(err, "--device %s is no device node; for other files use --bind", word);
	/* Not opened to find out: opening some devices sets them off. */
	if (access(path, R_OK) < 0 && access(path, W_OK) < 0) {
		error_set_errno(err, "--device %s", word);
		return fail_advice(
			err,
			err->number == EPERM
				? "the scheduler's cgroup denies it, so ask the scheduler for it"
				: "ask to join its group, which ls -l shows");
	}
	list_add(&planner->devices, { .kind = "path", .id = path });
	return edits_apply(
		json_lasting(json_pack("{s[{so}]}", "deviceNodes", "path", json_from_text(path))),
		&(struct editor){ &planner->plan, .origin = "--device" }, err);
}

/* What is to be saved gets no driver that it has not asked for. */
static bool takes_unasked(const struct request *request)
{
	return !request->workspace && !request->outlook.no_other_devices;
}

/* A hook that is broken or slow is no matter to a job that wants nothing of it. */
static bool is_needed(const struct request *request, const struct hook *hook, bool scheduled)
{
	bool for_fpgas = hook->group && equal(hook->group, "fpga");
	const struct device_wish *wish = for_fpgas ? &request->fpgas
					 : hook->group && equal(hook->group, "gpu") ? &request->gpus
										    : NULL;
	bool declined = false;

	if (hook->kind && request->outlook.device_kind &&
	    text_matches(hook->kind, request->outlook.device_kind))
		return true;
	list_each (word, &request->devices) {
		const char *id = device_is_named_by_kind(*word) ? strchr(*word, '=') + 1 : NULL;

		if (!id || (hook->kind && !after(*word, format("%s=", hook->kind))))
			continue;
		if (strcasecmp(id, "none") != 0)
			return true;
		declined = true;
	}
	if (wish && wish->text)
		return wish->all || wish->count;
	return !declined && hook->kind &&
	       (scheduled ||
		(hook->by_default && (takes_unasked(request) || request->outlook.device_kind)) ||
		(for_fpgas && request->xclbins.count));
}

/* How to ask for what a job could have had, and was not given. */
static const char *offer(const struct devices *devices)
{
	struct words flags = { 0 };

	list_each (device, devices) {
		const char *flag = device->hook->group ? format("--%ss all", device->hook->group)
						       : format("--device %s=all", device->kind);

		if (device->allotted && !device->chosen && !device->decided && !device->problem &&
		    !words_contain(&flags, flag))
			list_add(&flags, flag);
	}
	return flags.count ? format("this node has accelerators, and the job gets none unless you "
				    "ask: %s",
				    text_join(&flags, " "))
			   : NULL;
}

json_t *planner_hook_request(const struct planner *planner)
{
	return json_lasting(json_pack("{ss? so so}", "scheduler", planner->allocation.scheduler,
				      "directory", json_from_text(planner->workdir),
				      "cdi_directories",
				      json_from_words(&planner->config.cdi_directories)));
}

static json_t *request_with_files(const struct planner *planner)
{
	json_t *request = planner_hook_request(planner);

	json_object_set(request, "files", named_files_find(planner, &planner->hooks));
	return request;
}

int plan_device_survey(struct planner *planner, struct listing *listing, struct error *err)
{
	if (hooks_find(&planner->config, &planner->hooks, &planner->oci_files, err) < 0)
		return -1;

	json_t *request = request_with_files(planner);

	json_object_set_new(request, "details", json_true());
	list_each (hook, &planner->hooks)
		hook->optional = true;
	return devices_list(&planner->hooks, request, listing, err);
}

int plan_device_choice(struct planner *planner, struct error *err)
{
	const struct request *request = &planner->request;
	const char *kind = request->outlook.device_kind;
	bool scheduled = planner->allocation.scheduler && takes_unasked(request);
	bool asked = request->gpus.text || request->fpgas.text || request->devices.count ||
		     request->xclbins.count;
	bool to_offer = !asked && !scheduled && takes_unasked(request) && verbosity != QUIET &&
			isatty(STDERR_FILENO);
	bool lacks_kind = kind;
	struct listing listing;
	struct hooks present;

	planner->devices = (struct devices){ 0 };
	planner->hooks = (struct hooks){ 0 };
	list_each (word, &request->devices)
		if (!device_is_named_by_kind(*word) && plan_node(planner, *word, err) < 0)
			return -1;
	if (hooks_find(&planner->config, &present, &planner->oci_files, err) < 0)
		return -1;
	list_each (hook, &present) {
		hook->optional = !is_needed(request, hook, scheduled);
		if (!hook->optional || (to_offer && hook->kind))
			list_add(&planner->hooks, *hook);
	}
	if (devices_list(&planner->hooks, request_with_files(planner), &listing, err) < 0 ||
	    devices_choose(request, scheduled, &listing, err) < 0)
		return -1;
	list_each (device, &listing.devices) {
		bool is_of_kind = kind && text_matches(device->kind, kind) && device->allotted &&
				  !device->problem;

		lacks_kind &= !is_of_kind;
		if (device->chosen || is_of_kind)
			list_add(&planner->devices, *device);
	}
	if (lacks_kind)
		say("this node has no %s that the job may use; see berth device list", kind);
	planner->device_offer = asked ? NULL : offer(&listing.devices);
	if (to_offer && planner->device_offer)
		say("%s", planner->device_offer);
	return 0;
}

static struct words chosen_of(const struct planner *planner, const struct hook *hook)
{
	struct words ids = { 0 };

	list_each (device, &planner->devices)
		if (device->hook == hook)
			list_add(&ids, hook->kind ? device->id : device_name(device));
	return ids;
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
	json_t *request = request_with_files(planner);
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
		if (ids.count && hook_start(hook, "inject", request, err) < 0)
			return -1;
	}
	list_each (hook, &planner->hooks)
		if (chosen_of(planner, hook).count && take_edits(hook, &editor, err) < 0)
			return -1;
	edits_finish(&editor, image);
	return 0;
}

int plan_devices(struct planner *planner, struct error *err)
{
	struct plan *plan = &planner->plan;
	struct peek peek = { plan->root.is_file ? NULL : plan->root.path, -1, .server.socket = -1 };
	bool needs_image = false;

	list_each (device, &planner->devices)
		needs_image |= device->hook && device->hook->needs_image;
	if (needs_image && peek_open(plan, &peek, err) < 0) {
		planner->refusal = REFUSED_FUSE;
		return -1;
	}

	int result = planner->devices.count ? inject(planner, peek.path, err) : 0;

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
