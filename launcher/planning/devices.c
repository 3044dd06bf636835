/* The devices station: ask the hooks what there is, and choose. */
#include "launcher/planning/planner.h"

#include <errno.h>
#include <unistd.h>

#include "launcher/devices/choice.h"
#include "launcher/devices/edits.h"
#include "launcher/devices/named_files.h"
#include "launcher/devices/resources.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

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
		json_permanent(json_pack("{s[{so}]}", "deviceNodes", "path", json_from_text(path))),
		&(struct editor){ &planner->plan, .origin = origin_of(ORIGIN_OPTION, "--device") },
		err);
}

/* What is to be saved gets no driver that it has not asked for. */
static bool takes_unasked(const struct request *request)
{
	return !request->workspace && !request->outlook.no_other_devices;
}

static bool is_scheduled(const struct planner *planner)
{
	return planner->allocation.scheduler && takes_unasked(&planner->request);
}

/* A hook that is broken or slow is no matter to a job that wants nothing of it. */
static bool is_needed(const struct request *request, const struct hook *hook, bool scheduled)
{
	bool for_fpgas = hook_is_in(hook, "fpga");
	const struct device_spec *spec = for_fpgas		   ? &request->fpgas
					 : hook_is_in(hook, "gpu") ? &request->gpus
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
	if (spec && spec->text)
		return spec->all || spec->count;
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
	return json_permanent(json_pack("{ss? so so}", "scheduler", planner->allocation.scheduler,
					"directory", json_from_text(planner->workdir),
					"cdi_directories",
					json_from_words(&planner->config.cdi_directories)));
}

/* Reading the scripts costs requests to the file server, so only for a hook that will be asked. */
static void name_files_to_hooks(struct planner *planner)
{
	list_each (hook, &planner->hooks) {
		hook->named_files = named_files_find(planner, hook->files);
		if (!hook->files || hook->optional || !hook->lists ||
		    json_array_size(hook->named_files))
			continue;
		plan_scripts(planner);
		hook->script_files = named_files_in_scripts(planner, hook->files);
	}
}

/* It may take a question to the scheduler, so only where a hook could not tell. */
static struct resources resources_for(const struct allocation *allocation,
				      const struct devices *devices)
{
	list_each (device, devices)
		if (device->hook->group && device->allotted && device->on_request &&
		    allocation->ask_resources)
			return allocation->ask_resources(allocation);
	return (struct resources){ 0 };
}

/* A step's share of its job's cards takes the place of a flag that was not given. */
static void settle_allotment(const struct planner *planner, const struct resources *resources,
			     struct request *request, struct devices *devices)
{
	static const char *const groups[] = { "gpu", "fpga" };
	const struct words *names = &planner->config.device_names;

	leases_read(&planner->allocation, devices);
	array_each (group, groups) {
		struct device_spec *spec = equal(*group, "gpu") ? &request->gpus : &request->fpgas;
		struct device_specs of_job = resources_of_class(&resources->of_job, names, *group),
				    of_step =
					    resources_of_class(&resources->of_step, names, *group),
				    of_node =
					    resources_of_class(&resources->of_node, names, *group);

		devices_grant(request, *group, &of_job, of_node.count, devices);
		if (!spec->text && !request->devices.count && is_scheduled(planner))
			*spec = devices_share_of_step(*group, &of_step, devices);
	}
}

int plan_device_survey(struct planner *planner, struct listing *listing, struct error *err)
{
	json_t *request = planner_hook_request(planner);

	if (hooks_find(&planner->config, &planner->hooks, &planner->oci_files, err) < 0)
		return -1;
	name_files_to_hooks(planner);
	json_object_set_new(request, "details", json_true());
	list_each (hook, &planner->hooks)
		hook->optional = true;
	if (devices_list(&planner->hooks, request, listing, err) < 0)
		return -1;

	struct resources resources = resources_for(&planner->allocation, &listing->devices);
	struct request copy = planner->request;

	settle_allotment(planner, &resources, &copy, &listing->devices);
	list_each (hook, &planner->hooks)
		if (hook->mistake)
			list_add(&listing->broken, { hook->kind, hook->mistake });
	return 0;
}

int plan_device_needs(struct planner *planner, const char *image, struct error *err)
{
	const struct request *request = &planner->request;
	bool wants_card = request->fpgas.count || request->fpgas.all;
	json_t *question = planner_hook_request(planner);

	/* A job that has its card is checked against that. */
	if (wants_card && !request->preflight)
		return 0;
	json_object_set_new(question, "image", json_from_text(image));
	json_object_set_new(question, "model", json_from_text(request->fpgas.model));
	if (needs_ask(&planner->hooks, question, &planner->needs, err) == 0)
		return 0;
	/* A job without a card may well be meant to look at a damaged file. */
	planner->needs = (struct needs){ 0 };
	return request->preflight && (wants_card || !request->fpgas.text) ? -1 : 0;
}

static void take_choice(struct planner *planner, const struct devices *devices)
{
	const char *kind = planner->request.outlook.device_kind;
	bool lacks_kind = kind;

	list_each (device, devices) {
		bool is_of_kind = kind && text_matches(device->kind, kind) && device->allotted &&
				  !device->problem;

		lacks_kind &= !is_of_kind;
		if (device->chosen || is_of_kind)
			list_add(&planner->devices, *device);
	}
	if (lacks_kind)
		say("this node has no %s that the job may use; see berth device list", kind);
}

static bool has_cards(const struct devices *devices)
{
	list_each (device, devices)
		if (device->hook->group && (!device->hook->optional || device->is_named_by_path))
			return true;
	return false;
}

static bool names_paths(const struct request *request)
{
	list_each (word, &request->devices)
		if (!device_is_named_by_kind(*word))
			return true;
	return false;
}

/* A card is in use however its node came into the job. */
static struct devices mark_named_by_path(const struct request *request, struct devices *devices)
{
	struct devices marked = { 0 };
	struct words paths = { 0 };

	list_each (word, &request->devices)
		words_add(&paths, device_is_named_by_kind(*word) ? NULL : path_real(*word));
	list_each (device, devices) {
		list_each (node, &device->nodes)
			device->is_named_by_path |=
				device->hook->group && words_contain(&paths, *node);
		if (device->is_named_by_path)
			list_add(&marked, *device);
	}
	return marked;
}

static int choose(struct planner *planner, struct request *request, struct listing *listing,
		  struct error *err)
{
	bool scheduled = is_scheduled(planner);
	struct resources resources = resources_for(&planner->allocation, &listing->devices);
	struct devices held = mark_named_by_path(request, &listing->devices);
	auto_close int lock = has_cards(&listing->devices) ? leases_lock() : -1;

	if (has_cards(&listing->devices))
		settle_allotment(planner, &resources, request, &listing->devices);
	if (devices_choose(request, scheduled, listing, err) < 0 ||
	    devices_check_sharing(scheduled, &listing->devices, err) < 0)
		return -1;
	take_choice(planner, &listing->devices);
	list_each (device, &planner->devices)
		if (!device->is_named_by_path)
			list_add(&held, *device);
	return request->dry_run ? 0
				: leases_take(&planner->allocation, planner->job_id, &held,
					      &planner->leases, err);
}

static bool asks_for_devices(const struct request *request)
{
	return request->gpus.text || request->fpgas.text || request->devices.count ||
	       request->xclbins.count;
}

static bool is_to_offer(const struct planner *planner)
{
	return !asks_for_devices(&planner->request) && !planner->allocation.scheduler &&
	       takes_unasked(&planner->request) && verbosity != QUIET && isatty(STDERR_FILENO);
}

int plan_hooks(struct planner *planner, struct error *err)
{
	bool to_offer = is_to_offer(planner);

	hooks_dismiss(&planner->hooks);
	if (hooks_find(&planner->config, &planner->hooks, &planner->oci_files, err) < 0)
		return -1;
	list_each (hook, &planner->hooks) {
		hook->optional = !is_needed(&planner->request, hook, is_scheduled(planner));
		/* A rehearsal's devices are the node's, and not this host's. */
		hook->lists &= !planner->request.preflight &&
			       (!hook->optional || (to_offer && hook->kind) ||
				(hook->group && names_paths(&planner->request)));
		if (hook->lists)
			hook_prepare(hook);
	}
	return 0;
}

int plan_device_choice(struct planner *planner, struct error *err)
{
	struct request request = planner->request;
	struct listing listing;

	planner->devices = (struct devices){ 0 };
	leases_release(&planner->leases);
	name_files_to_hooks(planner);
	if (plan_device_needs(planner, NULL, err) < 0)
		return -1;
	if (request.preflight)
		return 0;
	if (needs_only_emulator(&planner->needs, NULL))
		request.xclbins = (struct words){ 0 };
	list_each (word, &request.devices)
		if (!device_is_named_by_kind(*word) && plan_node(planner, *word, err) < 0)
			return -1;
	if (devices_list(&planner->hooks, planner_hook_request(planner), &listing, err) < 0 ||
	    choose(planner, &request, &listing, err) < 0)
		return -1;
	planner->device_offer =
		asks_for_devices(&planner->request) ? NULL : offer(&listing.devices);
	if (planner->device_offer && is_to_offer(planner))
		say("%s", planner->device_offer);
	return 0;
}
