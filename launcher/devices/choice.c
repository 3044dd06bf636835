#include "launcher/devices/choice.h"

#include <ctype.h>
#include <strings.h>

#include "runtime/base/text.h"

static bool is_in(const struct device *device, const char *group)
{
	return !group || (device->hook->group && equal(device->hook->group, group));
}

static int fail_with_list(const struct listing *listing, const char *group, struct error *err)
{
	struct words lines = { 0 };

	list_each (device, &listing->devices)
		if (is_in(device, group))
			list_add(&lines,
				 format("%s %s%s",
					device_is_from_cdi(device) ? "CDI's" : device->model,
					device_name(device),
					device->allotted ? "" : " (not allotted to this job)"));
	if (!lines.count)
		error_append(err, "no hook finds any on this node, so ask the scheduler for a node "
				  "that has one");
	else
		error_append(err, "this node has %s", text_join(&lines, ", "));
	list_each (broken, &listing->broken)
		if (!group && !broken->kind)
			error_append(err, "this may be why: %s", broken->error);
	return -1;
}

/* Whether a word of --device, KIND=ID, means it. */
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

/* The hook that lists its nodes has its say too, as only that can put the variables right. */
static void choose_described(struct device *described, struct devices *devices)
{
	described->chosen = true;
	list_each (device, devices)
		if (!device_is_from_cdi(device) && device_covers(described, device))
			device->chosen = true;
}

static int choose_named(const char *word, struct listing *listing, struct error *err)
{
	const char *id = strchr(word, '=') + 1, *kind = text_span(word, (size_t)(id - word - 1));
	struct device *described = NULL;
	bool found = strcasecmp(id, "none") == 0;

	list_each (device, &listing->devices) {
		device->decided |= equal(device->kind, kind);
		if (device_is_from_cdi(device) && equal(device_name(device), word))
			described = device;
	}
	list_each (broken, &listing->broken)
		if (!found && !described && broken->kind && equal(broken->kind, kind))
			return fail(err, "--device %s: %s", word, broken->error);
	if (described && described->allotted) {
		choose_described(described, &listing->devices);
		return 0;
	}
	list_each (device, &listing->devices)
		if (!described && device->allotted && device_answers_to(device, word))
			found = device->chosen = true;
	if (found)
		return 0;
	error_set(err, "--device %s: %s", word,
		  described ? described->problem : "this job has no such device");
	return fail_with_list(listing, NULL, err);
}

/* RX 6900 XT, rx_6900_xt and rx6900xt are one. */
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

static int grant(const struct device_wish *wish, const char *group, struct listing *listing,
		 struct error *err)
{
	unsigned granted = 0;

	if (!wish->text)
		return 0;
	/* One with a problem comes last, and then its hook says what to do about it. */
	for (int troubled = 0; troubled <= 1; troubled++) {
		list_each (device, &listing->devices) {
			if (!is_in(device, group) || (device->problem != NULL) != troubled)
				continue;
			device->decided = true;
			if (device->allotted && (wish->all || granted < wish->count) &&
			    (!wish->model || is_of_model(device, wish->model))) {
				device->chosen = true;
				granted++;
			}
		}
	}
	if (wish->all ? granted > 0 : granted == wish->count)
		return 0;
	error_set(err, "--%ss %s: this job may use %u of those", group, wish->text, granted);
	return fail_with_list(listing, group, err);
}

static bool has_chosen(const struct listing *listing, const char *group)
{
	list_each (device, &listing->devices)
		if (device->chosen && is_in(device, group))
			return true;
	return false;
}

int devices_choose(const struct request *request, bool scheduled, struct listing *listing,
		   struct error *err)
{
	list_each (word, &request->devices)
		if (device_is_named_by_kind(*word) && choose_named(*word, listing, err) < 0)
			return -1;
	if (grant(&request->gpus, "gpu", listing, err) < 0 ||
	    grant(&request->fpgas, "fpga", listing, err) < 0)
		return -1;
	list_each (device, &listing->devices)
		if (device->allotted && !device->decided && !device->on_request &&
		    !device_is_from_cdi(device))
			device->chosen |= device->hook->by_default ? !device->problem : scheduled;
	if (request->xclbins.count && !has_chosen(listing, "fpga") && !request->fpgas.text &&
	    grant(&(struct device_wish){ "1", .count = 1 }, "fpga", listing, err) < 0)
		return fail_within(err, "--xclbin needs a card");
	return 0;
}
