#include "launcher/devices/device.h"

#include "runtime/base/text.h"

const char *device_name(const struct device *device)
{
	return format("%s=%s", device->kind, device->id);
}

bool device_is_in(const struct device *device, const char *device_class)
{
	return !device_class || (device->hook && hook_is_in(device->hook, device_class));
}

bool device_is_from_cdi(const struct device *device)
{
	return device->hook && !device->hook->kind;
}

bool device_is_named_by_kind(const char *word)
{
	return *word != '/' && *word != '.' && strchr(word, '=');
}

static struct device device_from_json(const struct hook *hook, const json_t *entry)
{
	const char *model = json_text_at(entry, "model");

	return (struct device){
		.hook = hook,
		.kind = hook->kind ? hook->kind : json_text_at(entry, "kind"),
		.id = json_text_at(entry, "id"),
		.model = model ? model : "unknown",
		.aliases = json_words_at(entry, "aliases"),
		.models = json_words_at(entry, "models"),
		.nodes = json_words_at(entry, "nodes"),
		.management_nodes = json_words_at(entry, "management_nodes"),
		.shell = json_text_at(entry, "shell"),
		.driver = json_text_at(entry, "driver"),
		.memory_bytes = json_count_at(entry, "memory_bytes"),
		.allotted = json_is_true(json_object_get(entry, "allotted")),
		.on_request = json_is_true(json_object_get(entry, "on_request")),
		.unsuitable = json_is_true(json_object_get(entry, "unsuitable")),
		.problem = json_text_at(entry, "problem"),
	};
}

static int take_answer(struct hook *hook, struct device_inventory *inventory, struct error *err)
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
		struct device device = device_from_json(hook, entry);

		if (!device.kind || !device.id)
			return fail(
				err,
				"the hook %s lists a device without an \"id\"; see berth-hooks(7)",
				hook->program);
		list_add(&inventory->devices, device);
	}
	json_array_foreach (hook->kind ? NULL : json_object_get(answer, "broken"), index, entry)
		list_add(&inventory->broken,
			 { json_text_at(entry, "kind"), json_text_at(entry, "error") });
	return 0;
}

/* A CDI file knows nothing of the allocation, but the hook that lists the same nodes does. */
static void inherit_allotment(struct device *described, const struct devices *devices)
{
	list_each (device, devices) {
		if (device_is_from_cdi(device) || device->allotted ||
		    !device_covers(described, device))
			continue;
		described->allotted = false;
		described->problem = format("it includes %s, which is not allotted to this job",
					    device_name(device));
	}
}

bool device_covers(const struct device *whole, const struct device *part)
{
	list_each (node, &part->nodes)
		if (!words_contain(&whole->nodes, *node))
			return false;
	return part->nodes.count;
}

int devices_list(struct hooks *hooks, json_t *request, struct device_inventory *inventory,
		 struct error *err)
{
	*inventory = (struct device_inventory){ 0 };
	list_each (hook, hooks)
		if (hook->lists && hook_start(hook, "list", request, err) < 0 && !hook->optional)
			return -1;
	list_each (hook, hooks) {
		if (hook->is_asked && take_answer(hook, inventory, err) < 0) {
			if (!hook->optional)
				return -1;
			list_add(&inventory->broken, { hook->kind, text_copy(err->text) });
		}
	}
	list_each (device, &inventory->devices)
		if (device_is_from_cdi(device))
			inherit_allotment(device, &inventory->devices);
	return 0;
}
