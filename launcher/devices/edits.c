#include "launcher/devices/edits.h"

#include "launcher/planning/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/environment.h"

static int add_variable(const json_t *item, const char *origin, struct plan *plan,
			struct error *err)
{
	if (!json_is_string(item))
		return fail(err, "each must be a string, NAME=VALUE");
	environment_put(&plan->environment, json_string_value(item), RANK_HOOK, origin);
	return 0;
}

static int add_host_path(struct mount mount, struct plan *plan, struct error *err)
{
	if (!mount.source || !mount.target || *mount.source != '/' || *mount.target != '/' ||
	    equal(mount.target = path_normal("/", mount.target), "/"))
		return fail(err, "each needs absolute paths, on the host and in the container");
	return view_add_host(plan, mount, err);
}

/* A user cannot make a node, so the host's is bound: its numbers, owner and mode come with it. */
static int add_node(const json_t *item, const char *origin, struct plan *plan, struct error *err)
{
	const char *path = json_text_at(item, "path"), *host_path = json_text_at(item, "hostPath");

	return add_host_path((struct mount){ MOUNT_DEVICE, host_path ? host_path : path, path,
					     .origin = origin },
			     plan, err);
}

static int add_mount(const json_t *item, const char *origin, struct plan *plan, struct error *err)
{
	const char *type = json_text_at(item, "type");
	struct words flags = json_words_at(item, "options");

	if (type && !text_matches(type, "bind rbind none"))
		return fail(err, "berth makes bind mounts only, not %s", type);
	return add_host_path((struct mount){ MOUNT_BIND, json_text_at(item, "hostPath"),
					     json_text_at(item, "containerPath"), origin,
					     .read_only = words_contain(&flags, "ro") },
			     plan, err);
}

static int refuse(const json_t *item, const char *origin, struct plan *plan, struct error *err)
{
	(void)item;
	(void)origin;
	(void)plan;
	return fail(err, "berth cannot apply these");
}

/* additionalGids and intelRdt are passed over: a user can have neither, and keeps their groups. */
static const struct {
	const char *key;
	int (*apply)(const json_t *item, const char *origin, struct plan *, struct error *);
} kinds[] = {
	{ "env", add_variable }, { "deviceNodes", add_node }, { "mounts", add_mount },
	{ "hooks", refuse },	 { "netDevices", refuse },
};

int edits_apply(const json_t *edits, const char *origin, struct plan *plan, struct error *err)
{
	const json_t *item;
	size_t index;

	if (!json_is_object(edits))
		return fail(err, "containerEdits is missing, or not an object");
	array_each (kind, kinds) {
		const json_t *items = json_object_get(edits, kind->key);

		if (items && !json_is_array(items) && !json_is_null(items))
			return fail(err, "%s is not an array", kind->key);
		json_array_foreach (items, index, item)
			if (kind->apply(item, origin, plan, err) < 0)
				return fail_within(err, "%s", kind->key);
	}
	return 0;
}
