#include "launcher/devices/choice.h"

#include <strings.h>

#include "runtime/base/text.h"

bool device_is_named_by_kind(const char *word)
{
	return *word != '/' && *word != '.' && strchr(word, '=');
}

static bool is_in(const struct device *device, const char *group)
{
	return !group || (device->group && equal(device->group, group));
}

static int fail_with_list(const struct devices *devices, const char *group, struct error *err)
{
	struct words lines = { 0 };

	list_each (device, devices)
		if (is_in(device, group))
			list_add(&lines,
				 format("%s %s=%s%s", device->model, device->kind, device->id,
					device->allotted ? "" : " (not allotted to this job)"));
	if (!lines.count)
		return fail_advice(err, "no hook finds any on this node, so ask the scheduler for "
					"a node that has one");
	return fail_advice(err, "this node has %s", text_join(&lines, ", "));
}

static bool answers_to(const struct device *device, const char *id)
{
	list_each (alias, &device->aliases)
		if (strcasecmp(*alias, id) == 0)
			return true;
	return strcasecmp(device->id, id) == 0;
}

static int choose_named(const char *word, struct devices *devices, struct error *err)
{
	const char *id = strchr(word, '=') + 1, *kind = text_span(word, (size_t)(id - word - 1));
	bool found = false;

	list_each (device, devices) {
		if (!equal(device->kind, kind))
			continue;
		device->decided = true;
		if (device->allotted && (equal(id, "all") || answers_to(device, id)))
			found = device->chosen = true;
	}
	if (found)
		return 0;
	error_set(err, "--device %s: this job has no such device", word);
	return fail_with_list(devices, NULL, err);
}

static int grant(const struct device_wish *wish, const char *group, struct devices *devices,
		 struct error *err)
{
	unsigned granted = 0;

	if (!wish->text)
		return 0;
	list_each (device, devices) {
		if (!is_in(device, group))
			continue;
		device->decided = true;
		if (device->allotted && (wish->all || granted < wish->count) &&
		    (!wish->model || strcasecmp(wish->model, device->model) == 0)) {
			device->chosen = true;
			granted++;
		}
	}
	if (wish->all ? granted > 0 : granted == wish->count)
		return 0;
	error_set(err, "--%ss %s: this job may use %u of those", group, wish->text, granted);
	return fail_with_list(devices, group, err);
}

int devices_choose(const struct request *request, bool scheduled, struct devices *devices,
		   struct error *err)
{
	list_each (word, &request->devices)
		if (device_is_named_by_kind(*word) && choose_named(*word, devices, err) < 0)
			return -1;
	if (grant(&request->gpus, "gpu", devices, err) < 0 ||
	    grant(&request->fpgas, "fpga", devices, err) < 0)
		return -1;
	list_each (device, devices)
		device->chosen |= scheduled && device->allotted && !device->decided;
	return 0;
}
