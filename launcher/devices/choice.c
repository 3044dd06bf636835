#include "launcher/devices/choice.h"

#include <ctype.h>
#include <strings.h>

#include "launcher/devices/leases.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

static int fail_with_list(const struct device_inventory *inventory, const char *device_class,
			  struct error *err)
{
	struct words lines = { 0 };

	list_each (device, &inventory->devices)
		if (device_is_in(device, device_class))
			list_add(&lines,
				 format("%s %s%s",
					device_is_from_cdi(device) ? "CDI's" : device->model,
					device_name(device),
					device->allotted ? "" : " (not allotted to this job)"));
	if (!lines.count)
		error_append(err, "no hook finds any on this node, so compare with berth device "
				  "list, or ask the scheduler for a node that has one");
	else
		error_append(err, "this node has %s", text_join(&lines, ", "));
	list_each (device, &inventory->devices)
		if (device_is_in(device, device_class) && device->is_withheld) {
			error_append(err, "%s", device->problem);
			break;
		}
	list_each (broken, &inventory->broken)
		if (!device_class && !broken->kind)
			error_append(err, "this may be why: %s", broken->error);
	return -1;
}

/* Whether the value of --device, KIND=ID, names this device. */
static bool device_answers_to(const struct device *device, const char *word)
{
	const char *id = after(word, format("%s=", device->kind));

	if (!id)
		return false;
	list_each (alias, &device->aliases)
		if (strcasecmp(*alias, id) == 0)
			return true;
	return strcasecmp(device->id, id) == 0 || strcasecmp(id, "all") == 0;
}

/* The hook's device with the same nodes is chosen too, as only the hook can set the variables. */
static void choose_described(struct device *described, struct devices *devices)
{
	described->chosen = true;
	list_each (device, devices)
		if (!device_is_from_cdi(device) && device_covers(described, device))
			device->chosen = true;
}

static int choose_named(const char *word, struct device_inventory *inventory, struct error *err)
{
	const char *id = strchr(word, '=') + 1, *kind = text_span(word, (size_t)(id - word - 1));
	struct device *described = NULL;
	bool found = strcasecmp(id, "none") == 0;

	list_each (device, &inventory->devices) {
		device->decided |= equal(device->kind, kind);
		if (device_is_from_cdi(device) && equal(device_name(device), word))
			described = device;
	}
	list_each (broken, &inventory->broken)
		if (!found && !described && broken->kind && equal(broken->kind, kind))
			return fail(err, "--device %s: %s", word, broken->error);
	if (described && described->allotted) {
		choose_described(described, &inventory->devices);
		return 0;
	}
	list_each (device, &inventory->devices)
		if (!described && device->allotted && device_answers_to(device, word))
			found = device->chosen = true;
	if (found)
		return 0;
	error_set(err, "--device %s: %s", word,
		  described ? described->problem : "this job has no such device");
	return fail_with_list(inventory, NULL, err);
}

/* RX 6900 XT, rx_6900_xt and rx6900xt compare equal. */
static bool same_letters(const char *left, const char *right)
{
	for (;; left++, right++) {
		left += strspn(left, " _-");
		right += strspn(right, " _-");
		if (!*left || tolower((unsigned char)*left) != tolower((unsigned char)*right))
			return !*left && !*right;
	}
}

static bool is_of_model(const struct device *device, const char *model)
{
	list_each (name, &device->models)
		if (same_letters(*name, model))
			return true;
	return same_letters(device->model, model);
}

/* Reasons against a device, the most important first. The device with the lowest is taken. */
struct penalties {
	size_t of[6];
};

static bool is_lower(const struct penalties *left, const struct penalties *right)
{
	for (size_t i = 0; i < COUNT(left->of); i++)
		if (left->of[i] != right->of[i])
			return left->of[i] < right->of[i];
	return false;
}

/* A site chooses Slurm's GRES types freely, as in alveo_u55c. */
static bool is_of_type(const struct device *device, const char *type)
{
	return is_of_model(device, type) || strcasestr(type, device->model);
}

static bool is_asked_for(const struct device_options *asked, const struct device *device)
{
	const char *model = (device_is_in(device, "gpu") ? asked->gpus : asked->fpgas).model;

	list_each (word, &asked->devices)
		if (device_answers_to(device, *word))
			return true;
	return model && is_of_model(device, model);
}

/* All berths in one allocation must pick the same cards, or it would use more than it was given. */
static struct device *next_to_grant(const struct device_options *asked, const char *device_class,
				    const char *type, struct devices *devices)
{
	struct device *best = NULL;
	struct penalties least = { 0 };

	list_each (device, devices) {
		size_t others = holders_count(device, OTHER_JOB);
		const struct penalties penalties = {
			{ type && !is_of_type(device, type), device->problem != NULL,
			  !is_asked_for(asked, device), device->unsuitable,
			  others == device->holders.count, others }
		};

		if (device_is_in(device, device_class) && device->allotted && device->on_request &&
		    !device->granted && (!best || is_lower(&penalties, &least))) {
			best = device;
			least = penalties;
		}
	}
	return best;
}

void devices_grant(const struct device_options *asked, const char *device_class,
		   const struct device_specs *counts, bool is_counted, struct devices *devices)
{
	struct words given = { 0 };
	struct device *next;

	list_each (count, counts) {
		for (unsigned i = 0;
		     i < count->count &&
		     (next = next_to_grant(asked, device_class, count->model, devices));
		     i++)
			next->granted = true;
		list_add(&given, count->text);
	}
	list_each (device, devices) {
		if (!(given.count || is_counted) || !device_is_in(device, device_class) ||
		    !device->allotted || !device->on_request || device->granted)
			continue;
		device->allotted = false;
		device->is_withheld = true;
		device->problem =
			given.count ? format("the scheduler gave the job only %s; ask it for more",
					     text_join(&given, ","))
				    : format("the scheduler gave the job none; ask it for one, as "
					     "with berth submit --%ss 1",
					     device_class);
	}
}

struct device_spec devices_share_of_step(const char *device_class,
					 const struct device_specs *counts,
					 const struct devices *devices)
{
	struct device_spec share = { 0 };
	unsigned granted = 0;

	list_each (device, devices) {
		if (counts->count != 1 || !device_is_in(device, device_class) || !device->granted)
			continue;
		granted++;
		if (counts->items[0].model && is_of_type(device, counts->items[0].model))
			share.model = device->model;
	}
	if (granted && counts->items[0].count < granted) {
		share.count = counts->items[0].count;
		share.text = counts->items[0].text;
	}
	return share;
}

/* A device with a problem comes last, and its hook explains it. Ranks of a step share devices. */
static struct device *next_to_choose(const char *device_class, const char *model,
				     struct devices *devices)
{
	struct device *best = NULL;
	struct penalties least = { 0 };

	list_each (device, devices) {
		const struct penalties penalties = {
			{ !device->chosen, device->problem != NULL, device->unsuitable,
			  !holders_count(device, SAME_STEP), holders_count(device, OTHER_JOB),
			  holders_count(device, SAME_ALLOCATION) }
		};

		if (device_is_in(device, device_class) && device->allotted && !device->counted &&
		    (!model || is_of_model(device, model)) &&
		    (!best || is_lower(&penalties, &least))) {
			best = device;
			least = penalties;
		}
	}
	return best;
}

static int choose_by_spec(const struct device_spec *spec, const char *device_class,
			  struct device_inventory *inventory, struct error *err)
{
	unsigned count = 0;
	struct device *next;

	if (!spec->text)
		return 0;
	list_each (device, &inventory->devices)
		device->decided |= device_is_in(device, device_class);
	for (; (spec->all || count < spec->count) &&
	       (next = next_to_choose(device_class, spec->model, &inventory->devices));
	     count++)
		next->chosen = next->counted = true;
	if (spec->all ? count > 0 : count == spec->count)
		return 0;
	error_set(err, "--%ss %s: this job may use %u of those", device_class, spec->text, count);
	return fail_with_list(inventory, device_class, err);
}

static bool has_chosen(const struct device_inventory *inventory, const char *device_class)
{
	list_each (device, &inventory->devices)
		if (device->chosen && device_is_in(device, device_class))
			return true;
	return false;
}

static bool is_taken_fpga(const struct device *device)
{
	return device_is_in(device, "fpga") && holders_count(device, OTHER_JOB);
}

/* A site may allot its FPGAs to every job, so a busy card must not fail a job that asked for
 * none. */
static void choose_unasked(struct device *device, bool scheduled)
{
	if (!(device->hook->by_default ? !device->problem : scheduled))
		return;
	if (is_taken_fpga(device) && !device->granted)
		say_error("the job starts without %s, which is in use by %s; give --fpgas to "
			  "insist on a card, or --fpgas none",
			  device_name(device), holders_describe(device, OTHER_JOB));
	else
		device->chosen = true;
}

int devices_choose(const struct device_options *asked, bool scheduled,
		   struct device_inventory *inventory, struct error *err)
{
	list_each (word, &asked->devices)
		if (device_is_named_by_kind(*word) && choose_named(*word, inventory, err) < 0)
			return -1;
	if (choose_by_spec(&asked->gpus, "gpu", inventory, err) < 0 ||
	    choose_by_spec(&asked->fpgas, "fpga", inventory, err) < 0)
		return -1;
	list_each (device, &inventory->devices)
		if (device->allotted && !device->decided &&
		    (!device->on_request || device->granted) && !device_is_from_cdi(device))
			choose_unasked(device, scheduled);
	if (asked->xclbins.count && !has_chosen(inventory, "fpga") && !asked->fpgas.text &&
	    choose_by_spec(&(struct device_spec){ "1", .count = 1 }, "fpga", inventory, err) < 0)
		return fail_within(err, "--xclbin needs a card");
	return 0;
}

static const char *uses_of(const struct devices *devices, const char *device_class)
{
	struct words uses = { 0 };

	list_each (device, devices)
		if (device_is_in(device, device_class) && holders_count(device, OTHER_JOB))
			list_add(&uses, format("the %s %s is in use by %s", device->model,
					       device->id, holders_describe(device, OTHER_JOB)));
	return text_join(&uses, ", and ");
}

int devices_check_sharing(bool scheduled, const struct devices *devices, struct error *err)
{
	bool shares_gpu = false;

	list_each (device, devices) {
		if (!(device->chosen || device->is_named_by_path) ||
		    !holders_count(device, OTHER_JOB))
			continue;
		if (is_taken_fpga(device))
			return fail(
				err,
				"%s; two jobs cannot share an FPGA, so wait for that to end, or "
				"use another card or node; berth device list shows which are free",
				uses_of(devices, "fpga"));
		/* A scheduler that assigns one GPU to two jobs means them to share it. */
		shares_gpu |= device_is_in(device, "gpu") && (!scheduled || device->on_request);
	}
	if (shares_gpu)
		say("%s; this job shares a GPU, so it may be slower or run out of memory",
		    uses_of(devices, "gpu"));
	return 0;
}
