/* Serves CDI files as a hook. Unlike other hooks it handles any kind, so its ids are KIND=NAME. */
#include "hooks/cdi/host_node.h"
#include "hooks/cdi/specs.h"
#include "hooks/shared/nodes.h"
#include "hooks/shared/protocol.h"
#include "runtime/base/text.h"

static struct registry registry_for(const json_t *request)
{
	struct words directories = json_words_at(request, "cdi_directories");

	return registry_read(&directories);
}

/* Appends the device nodes of edits to nodes. Returns the first problem found, or NULL. */
static const char *add_nodes(const json_t *edits, struct words *nodes)
{
	const char *problem = NULL;
	const json_t *node;
	size_t index;

	json_array_foreach (json_object_get(edits, "deviceNodes"), index, node) {
		const char *path = json_text_at(node, "path");

		if (!path)
			continue;
		list_add(nodes, path);
		problem = problem ? problem : node_problem(host_node_of(node));
	}
	return problem;
}

static int list(const json_t *request, json_t *answer, struct error *err)
{
	struct registry registry = registry_for(request);

	(void)err;
	list_each (device, &registry.devices) {
		struct words nodes = { 0 };
		const char *problem = add_nodes(device->edits, &nodes);

		answer_add(answer, "devices",
			   json_pack("{ss ss ss so sb so}", "kind", device->spec->kind, "id",
				     device->name, "model", "cdi", "nodes", json_from_words(&nodes),
				     "allotted", true, "problem",
				     json_from_text(device->error ? device->error : problem)));
	}
	list_each (spec, &registry.specs)
		if (spec->error)
			answer_add(answer, "broken",
				   json_pack("{so so}", "kind", json_from_text(spec->kind), "error",
					     json_from_text(spec->error)));
	return 0;
}

static int merge(const json_t *edits, const struct spec *spec, json_t *answer, struct error *err)
{
	static const char *const keys[] = { "env", "deviceNodes", "mounts", "hooks", "netDevices" };
	json_t *item;
	size_t index;

	array_each (key, keys) {
		const json_t *items = json_object_get(edits, *key);

		if (items && !json_is_array(items) && !json_is_null(items))
			return fail(err, "%s: %s is not a list; have an administrator correct it",
				    spec->path, *key);
		json_array_foreach (items, index, item) {
			if (equal(*key, "deviceNodes"))
				json_object_set_new(item, "hostPath",
						    json_from_text(host_node_of(item)));
			edit_add(answer, *key, json_incref(item));
		}
	}
	return 0;
}

static int inject(const json_t *request, json_t *answer, struct error *err)
{
	struct words names = json_words_at(request, "devices"), files = { 0 };
	struct registry registry = registry_for(request);

	list_each (name, &names) {
		const struct cdi_device *device = registry_find(&registry, *name);

		if (!device || device->error)
			return fail(err, "%s: %s", *name, device ? device->error : "it has gone");

		const struct spec *spec = device->spec;

		if (!words_contain(&files, spec->path)) {
			list_add(&files, spec->path);
			if (merge(json_object_get(spec->contents, "containerEdits"), spec, answer,
				  err) < 0)
				return -1;
		}
		if (merge(device->edits, spec, answer, err) < 0)
			return -1;
	}
	json_object_set_new(answer, "files", json_from_text(text_join(&files, " or ")));
	return 0;
}

static const struct verbs *verbs_for(const char *kind)
{
	static const struct verbs verbs = { list, .inject = inject };

	(void)kind;
	return &verbs;
}

int main(void)
{
	return hook_main(verbs_for);
}
