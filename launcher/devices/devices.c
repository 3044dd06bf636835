#include "launcher/devices/devices.h"

#include <unistd.h>

#include "launcher/devices/choice.h"
#include "launcher/devices/edits.h"
#include "launcher/devices/hooks.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static int plan_node(const char *word, struct plan *plan, struct devices *given, struct error *err)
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
		return fail_advice(err, "ask to join its group, which ls -l shows");
	}
	list_add(given, { .kind = "path", .id = path });
	return edits_apply(
		json_lasting(json_pack("{s[{so}]}", "deviceNodes", "path", json_from_text(path))),
		"--device", plan, err);
}

static int take_listing(struct hook *hook, struct devices *devices, struct error *err)
{
	const json_t *answer = hook_finish(hook, err), *listed = json_object_get(answer, "devices"),
		     *entry;
	size_t index;

	if (!answer)
		return -1;
	if (!json_is_array(listed))
		return fail(
			err,
			"the hook %s: its answer to list has no \"devices\"; see berth-hooks(7)",
			hook->program);
	json_array_foreach (listed, index, entry) {
		const char *id = json_text_at(entry, "id"), *model = json_text_at(entry, "model");

		if (!id)
			return fail(
				err,
				"the hook %s lists a device without an \"id\"; see berth-hooks(7)",
				hook->program);
		list_add(devices, { hook->kind, hook->group, id, model ? model : "unknown",
				    json_words_at(entry, "aliases"),
				    .allotted = json_is_true(json_object_get(entry, "allotted")) });
	}
	return 0;
}

static int list_devices(struct hooks *hooks, const char *scheduler, struct devices *devices,
			struct error *err)
{
	json_t *request = json_lasting(json_pack("{ss?}", "scheduler", scheduler));

	list_each (hook, hooks)
		if (hook_start(hook, "list", request, err) < 0)
			return -1;
	list_each (hook, hooks)
		if (take_listing(hook, devices, err) < 0)
			return -1;
	return 0;
}

static int inject_chosen(const struct hooks *hooks, const struct devices *devices,
			 struct plan *plan, struct devices *given, struct error *err)
{
	struct hooks busy = { 0 };

	list_each (hook, hooks) {
		struct words ids = { 0 };

		list_each (device, devices) {
			if (device->chosen && device->kind == hook->kind) {
				list_add(&ids, device->id);
				list_add(given, *device);
			}
		}
		if (!ids.count)
			continue;
		if (hook_start(hook, "inject",
			       json_lasting(json_pack("{so}", "devices", json_from_words(&ids))),
			       err) < 0)
			return -1;
		list_add(&busy, *hook);
	}
	list_each (hook, &busy) {
		const json_t *answer = hook_finish(hook, err);

		if (!answer)
			return -1;
		if (edits_apply(json_object_get(answer, "containerEdits"),
				format("the hook for %s", hook->kind), plan, err) < 0)
			return fail_within(err, "the hook %s", hook->program);
	}
	return 0;
}

static void offer(const struct devices *devices)
{
	struct words flags = { 0 };

	list_each (device, devices) {
		const char *flag = device->group && device->allotted
					   ? format("--%ss all", device->group)
					   : NULL;

		if (flag && !words_contain(&flags, flag))
			list_add(&flags, flag);
	}
	if (flags.count)
		say("this node has accelerators, and the job gets none unless you ask: %s",
		    text_join(&flags, " "));
}

/* A hook that is broken or slow is no matter to a job that wants nothing of it. */
static bool is_wanted(const struct request *request, const struct hook *hook, bool by_default)
{
	const struct device_wish *wish = !hook->group		      ? NULL
					 : equal(hook->group, "gpu")  ? &request->gpus
					 : equal(hook->group, "fpga") ? &request->fpgas
								      : NULL;

	list_each (word, &request->devices)
		if (after(*word, format("%s=", hook->kind)))
			return true;
	return wish && wish->text ? wish->all || wish->count : by_default;
}

int devices_plan(const struct request *request, const struct config *config, const char *scheduler,
		 struct plan *plan, struct devices *given, struct error *err)
{
	bool asked = request->gpus.text || request->fpgas.text || request->devices.count;
	bool only_to_offer = !asked && !scheduler;
	struct hooks present, wanted = { 0 };
	struct devices devices = { 0 };

	*given = (struct devices){ 0 };
	list_each (word, &request->devices)
		if (!device_is_named_by_kind(*word) && plan_node(*word, plan, given, err) < 0)
			return -1;
	if (only_to_offer && (verbosity == QUIET || !isatty(STDERR_FILENO)))
		return 0;
	if (hooks_find(&config->hook_directories, &present, err) < 0)
		return only_to_offer ? 0 : -1;
	list_each (hook, &present)
		if (is_wanted(request, hook, scheduler || only_to_offer))
			list_add(&wanted, *hook);
	if (list_devices(&wanted, scheduler, &devices, err) < 0)
		return only_to_offer ? 0 : -1;
	if (only_to_offer)
		offer(&devices);
	if (devices_choose(request, scheduler, &devices, err) < 0)
		return -1;
	return inject_chosen(&wanted, &devices, plan, given, err);
}
