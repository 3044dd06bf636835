#include "hooks/cdi/specs.h"

#include <stdlib.h>

#include "hooks/cdi/yaml.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/user_text.h"

#define SPEC_MAX (4 * MIB)

enum { NEWEST_MAJOR = 1, DEVICES_MAX = 4096 };

/* Guesses the kind of a file that does not parse, so that only jobs that use the kind fail. */
static const char *guess_kind(const char *text)
{
	const char *key = strstr(text, "\"kind\"");

	key = key ? key : strstr(format("\n%s", text), "\nkind");
	if (!key)
		return NULL;

	const char *value = key + strlen(" kind");

	value += strspn(value, "\"': \t");

	const char *kind = text_before(value, "\"', \t\n");

	return strchr(kind, '/') ? kind : NULL;
}

static int check(const json_t *contents, struct error *err)
{
	const char *version = json_text_at(contents, "cdiVersion"),
		   *kind = json_text_at(contents, "kind");
	const json_t *devices = json_object_get(contents, "devices"), *device;
	size_t index;

	if (!version || !kind || !text_matches(kind, "?*/?*") || !json_array_size(devices))
		return fail(err,
			    "it needs a cdiVersion, a kind as in vendor.com/class, and devices");
	if (strtol(version, NULL, 10) > NEWEST_MAJOR)
		return fail(err, "its cdiVersion is %s, and this berth reads up to %d.x", version,
			    NEWEST_MAJOR);
	if (json_array_size(devices) > DEVICES_MAX)
		return fail(err, "it has more than %d devices", DEVICES_MAX);
	json_array_foreach (devices, index, device)
		if (!json_text_at(device, "name") ||
		    !json_is_object(json_object_get(device, "containerEdits")))
			return fail(err, "its device number %zu needs a name and containerEdits",
				    index + 1);
	return 0;
}

static struct spec spec_read(const char *path, size_t priority)
{
	struct spec spec = { path, .priority = priority };
	struct error err;
	char *text;

	if (user_text_read(path, SPEC_MAX, &text, &err) == 0) {
		spec.contents = ends_with(path, ".json") ? json_parse_text(text, &err)
							 : yaml_to_json(text, &err);
		spec.kind = json_text_at(spec.contents, "kind");
		if (spec.contents && check(spec.contents, &err) == 0)
			return spec;
		spec.kind = spec.kind ? spec.kind : guess_kind(text);
		error_prepend(&err, "%s", path);
	}
	spec.error = format("the CDI file %s; have an administrator correct it", err.text);
	return spec;
}

struct cdi_device *registry_find(const struct registry *registry, const char *full_name)
{
	list_each (device, &registry->devices) {
		const char *rest = after(full_name, device->spec->kind);

		if (rest && *rest == '=' && equal(rest + 1, device->name))
			return device;
	}
	return NULL;
}

static void add_devices(struct registry *registry, const struct spec *spec)
{
	const json_t *entry;
	size_t index;

	json_array_foreach (json_object_get(spec->contents, "devices"), index, entry) {
		struct cdi_device device = { spec, json_text_at(entry, "name"),
					     .edits = json_object_get(entry, "containerEdits") };
		struct cdi_device *earlier =
			registry_find(registry, format("%s=%s", spec->kind, device.name));

		if (!earlier)
			list_add(&registry->devices, device);
		else if (earlier->spec->priority < spec->priority)
			*earlier = device;
		else
			earlier->error = format(
				"both %s and %s describe it; have an administrator remove one",
				earlier->spec->path, spec->path);
	}
}

struct registry registry_read(const struct words *directories)
{
	struct registry registry = { 0 };
	struct words names;

	for (size_t i = 0; i < directories->count; i++) {
		directory_names(AT_FDCWD, directories->items[i], &names);
		list_each (name, &names)
			if (text_matches(*name, "*.json *.yaml"))
				list_add(&registry.specs,
					 spec_read(path_join(directories->items[i], *name), i));
	}
	list_each (spec, &registry.specs)
		if (!spec->error)
			add_devices(&registry, spec);
	return registry;
}
