#include "launcher/planning/device_choice.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/devices/choice.h"
#include "launcher/devices/edits.h"
#include "launcher/devices/grants.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static bool is_scheduled(const struct device_request *request)
{
	return request->context->allocation.scheduler && !request->policy->only_if_asked;
}

static bool asks_for_devices(const struct device_options *asked)
{
	return asked->gpus.text || asked->fpgas.text || asked->devices.count ||
	       asked->xclbins.count;
}

static bool names_paths(const struct device_options *asked)
{
	list_each (word, &asked->devices)
		if (!device_is_named_by_kind(*word))
			return true;
	return false;
}

/* A user at a terminal is told about devices that the job could have had. */
static bool is_to_offer(const struct device_request *request)
{
	return !asks_for_devices(request->options) && !request->context->allocation.scheduler &&
	       !request->policy->only_if_asked && verbosity != QUIET && isatty(STDERR_FILENO);
}

/* A hook that is broken or slow must not matter to a job that wants nothing of it. */
static bool is_needed(const struct device_request *request, const struct hook *hook)
{
	const struct device_options *asked = request->options;
	const struct device_policy *policy = request->policy;
	bool for_fpgas = hook_is_in(hook, "fpga"), declined = false;
	const struct device_spec *spec = for_fpgas		   ? &asked->fpgas
					 : hook_is_in(hook, "gpu") ? &asked->gpus
								   : NULL;

	if (hook->kind && policy->kinds && text_matches(hook->kind, policy->kinds))
		return true;
	list_each (word, &asked->devices) {
		const char *id = device_is_named_by_kind(*word) ? strchr(*word, '=') + 1 : NULL;

		if (!id || (hook->kind && !after(*word, format("%s=", hook->kind))))
			continue;
		if (strcasecmp(id, "none") != 0)
			return true;
		declined = true;
	}
	if (spec && spec->text)
		return spec->all || spec->count;
	return !declined && hook->kind &&
	       (is_scheduled(request) ||
		(hook->by_default && (!policy->only_if_asked || policy->kinds)) ||
		(for_fpgas && asked->xclbins.count));
}

int plan_device_hooks(const struct device_request *request, struct job_devices *devices,
		      struct error *err)
{
	bool to_offer = is_to_offer(request);

	if (hooks_find(&request->context->config, &devices->hooks, &devices->oci_files, err) < 0)
		return -1;
	list_each (hook, &devices->hooks) {
		hook->optional = !is_needed(request, hook);
		hook->lists &= !request->policy->checks_files_only &&
			       (!hook->optional || (to_offer && hook->kind) ||
				(hook->device_class && names_paths(request->options)));
		if (hook->lists)
			hook_prepare(hook);
	}
	return 0;
}

static int plan_node(const char *word, struct plan *plan, struct devices *chosen, struct error *err)
{
	const char *path = path_absolute(word);
	struct stat status;

	if (stat(path, &status) < 0) {
		error_set_errno(err, "--device %s", word);
		return fail_advice(err, "give a node in /dev, or KIND=ID");
	}
	if (!S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode))
		return fail(err, "--device %s is no device node; for other files use --bind", word);
	/* The node is not opened to test access, because opening some devices has side effects. */
	if (access(path, R_OK) < 0 && access(path, W_OK) < 0) {
		error_set_errno(err, "--device %s", word);
		return fail_advice(
			err,
			err->number == EPERM
				? "the scheduler's cgroup denies it, so ask the scheduler for it"
				: "ask to join its group, which ls -l shows");
	}
	list_add(chosen, { .kind = "path", .id = path });
	return edits_apply(
		json_permanent(json_pack("{s[{so}]}", "deviceNodes", "path", json_from_text(path))),
		&(struct edit_context){ plan, .origin = origin_of(ORIGIN_OPTION, "--device") },
		err);
}

/* Returns advice on how to ask for the devices that the job could have had, or NULL. */
static const char *offer(const struct devices *devices)
{
	struct words flags = { 0 };

	list_each (device, devices) {
		const char *flag = device->hook->device_class
					   ? format("--%ss all", device->hook->device_class)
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

static void add_chosen(const struct devices *listed, const char *kinds, struct devices *chosen)
{
	bool lacks_kind = kinds;

	list_each (device, listed) {
		bool is_of_kind = kinds && text_matches(device->kind, kinds) && device->allotted &&
				  !device->problem;

		lacks_kind &= !is_of_kind;
		if (device->chosen || is_of_kind)
			list_add(chosen, *device);
	}
	if (lacks_kind)
		say("this node has no %s that the job may use; see berth device list", kinds);
}

static bool has_cards(const struct devices *devices)
{
	list_each (device, devices)
		if (device->hook->device_class &&
		    (!device->hook->optional || device->is_named_by_path))
			return true;
	return false;
}

/* A card counts as in use even if the job got its node through --device PATH. */
static struct devices mark_named_by_path(const struct device_options *asked,
					 struct devices *devices)
{
	struct devices marked = { 0 };
	struct words paths = { 0 };

	list_each (word, &asked->devices)
		words_add(&paths, device_is_named_by_kind(*word) ? NULL : path_real(*word));
	list_each (device, devices) {
		list_each (node, &device->nodes)
			device->is_named_by_path |=
				device->hook->device_class && words_contain(&paths, *node);
		if (device->is_named_by_path)
			list_add(&marked, *device);
	}
	return marked;
}

static int choose(const struct device_request *request, struct device_options asked,
		  struct device_inventory *inventory, struct job_devices *devices,
		  struct error *err)
{
	const struct allocation *allocation = &request->context->allocation;
	const struct resources resources = grants_ask(allocation, &inventory->devices);
	struct devices held = mark_named_by_path(&asked, &inventory->devices);
	bool scheduled = is_scheduled(request);
	auto_close int lock = has_cards(&inventory->devices) ? leases_lock() : -1;

	if (has_cards(&inventory->devices)) {
		const struct device_options with_share =
			grants_apply(&resources, &asked, request->context, &inventory->devices);

		asked = scheduled ? with_share : asked;
	}
	if (devices_choose(&asked, scheduled, inventory, err) < 0 ||
	    devices_check_sharing(scheduled, &inventory->devices, err) < 0)
		return -1;
	add_chosen(&inventory->devices, request->policy->kinds, &devices->chosen);
	list_each (device, &devices->chosen)
		if (!device->is_named_by_path)
			list_add(&held, *device);
	return request->dry_run
		       ? 0
		       : leases_take(allocation, request->job_id, &held, &devices->leases, err);
}

int plan_device_choice(const struct device_request *request, struct project *project,
		       struct plan *plan, struct job_devices *devices, struct error *err)
{
	struct device_options asked = *request->options;
	struct device_inventory inventory;

	job_devices_name_files(&asked.xclbins, project, plan, &devices->hooks);
	if (job_devices_ask_needs(request, NULL, devices, err) < 0)
		return -1;
	if (request->policy->checks_files_only)
		return 0;
	if (needs_only_emulator(&devices->needs, NULL))
		asked.xclbins = (struct words){ 0 };
	list_each (word, &asked.devices)
		if (!device_is_named_by_kind(*word) &&
		    plan_node(*word, plan, &devices->chosen, err) < 0)
			return -1;
	if (devices_list(&devices->hooks, hook_request(request->context, request->workdir),
			 &inventory, err) < 0 ||
	    choose(request, asked, &inventory, devices, err) < 0)
		return -1;
	devices->offer = asks_for_devices(request->options) ? NULL : offer(&inventory.devices);
	if (devices->offer && is_to_offer(request))
		say("%s", devices->offer);
	return 0;
}
