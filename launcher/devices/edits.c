#include "launcher/devices/edits.h"

#include <sched.h>

#include "launcher/devices/oci_files.h"
#include "launcher/view/view.h"
#include "runtime/base/loader_cache.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

static int add_variable(const json_t *item, struct edit_context *self, struct error *err)
{
	if (!json_is_string(item))
		return fail(err, "each must be a string, NAME=VALUE");
	environment_put(&self->plan->environment, json_string_value(item), FROM_HOOK, self->origin);
	return 0;
}

static int check_path(const char **path, struct error *err)
{
	if (!*path || **path != '/' || equal(*path = path_normal("/", *path), "/"))
		return fail(err, "each needs absolute paths, on the host and in the container");
	return 0;
}

static int add_host_path(struct mount mount, struct edit_context *self, struct error *err)
{
	const char *source = mount.source;

	if (check_path(&source, err) < 0 || check_path(&mount.target, err) < 0)
		return -1;
	mount.origin = self->origin;
	return view_add_host(&self->plan->mounts, mount, err);
}

static int add_new(struct mount mount, struct edit_context *self, struct error *err)
{
	if (check_path(&mount.target, err) < 0)
		return -1;
	mount.origin = self->origin;
	view_add(&self->plan->mounts, mount);
	return 0;
}

/* A user cannot create a device node, so the host's is bound, with its numbers, owner and mode. */
static int add_node(const json_t *item, struct edit_context *self, struct error *err)
{
	const char *path = json_text_at(item, "path"), *host_path = json_text_at(item, "hostPath");

	/* The parents are writable because vendors' hooks create links next to the node. */
	return add_host_path((struct mount){ MOUNT_DEVICE, host_path ? host_path : path, path,
					     .writable_parents = true },
			     self, err);
}

static int add_mount(const json_t *item, struct edit_context *self, struct error *err)
{
	const char *type = json_text_at(item, "type");
	struct words flags = json_words_at(item, "options");
	struct mount mount = { .target = json_text_at(item, "containerPath"),
			       .read_only = words_contain(&flags, "ro") };

	if (words_contain(&flags, "bind") || words_contain(&flags, "rbind"))
		type = NULL;
	if (type && equal(type, "tmpfs")) {
		mount.kind = MOUNT_TMPFS;
		return add_new(mount, self, err);
	}
	if (type && !text_matches(type, "bind rbind none"))
		return fail(err, "berth makes bind and tmpfs mounts only, not %s", type);
	mount.source = json_text_at(item, "hostPath");
	return add_host_path(mount, self, err);
}

static int add_link(const json_t *item, struct edit_context *self, struct error *err)
{
	const char *target = json_text_at(item, "target");

	if (!target)
		return fail(err, "each needs a \"path\" and a \"target\"");
	return add_new((struct mount){ MOUNT_LINK, target, .target = json_text_at(item, "path") },
		       self, err);
}

static int add_file(const json_t *item, struct edit_context *self, struct error *err)
{
	const char *text = json_text_at(item, "text");

	if (!text)
		return fail(err, "each needs a \"path\" and a \"text\"");
	return add_new((struct mount){ MOUNT_FILE, text, json_text_at(item, "path"),
				       .size = strlen(text) },
		       self, err);
}

static int add_path_to(struct words *paths, const json_t *item, struct error *err)
{
	const char *path = json_string_value(item);

	if (check_path(&path, err) < 0)
		return -1;
	list_add(paths, path);
	return 0;
}

static int add_library(const json_t *item, struct edit_context *self, struct error *err)
{
	return add_path_to(&self->libraries, item, err);
}

static int add_programs(const json_t *item, struct edit_context *self, struct error *err)
{
	return add_path_to(&self->plan->more_path, item, err);
}

static int add_hook(const json_t *item, struct edit_context *self, struct error *err)
{
	return oci_hook_add(item, json_text_at(item, "hookName"), self->origin, self->plan, err);
}

static int ignore_interface(const json_t *item, struct edit_context *self, struct error *err)
{
	const char *name = json_text_at(item, "hostInterfaceName");

	if (!name)
		return fail(err, "each needs a \"hostInterfaceName\"");
	if (self->plan->namespaces & CLONE_NEWNET)
		return fail(
			err,
			"only root can move the interface %s into a job; leave out --unshare net",
			name);
	say_detail("%s: the job shares the host's network, so the interface %s keeps its name",
		   origin_text(self->origin), name);
	return 0;
}

/* additionalGids and intelRdt are ignored: a user cannot set either, and keeps their own groups. */
static const struct {
	const char *key;
	int (*apply)(const json_t *item, struct edit_context *, struct error *);
} kinds[] = {
	{ "env", add_variable },
	{ "deviceNodes", add_node },
	{ "mounts", add_mount },
	{ "hooks", add_hook },
	{ "netDevices", ignore_interface },
	{ "links", add_link },
	{ "files", add_file },
	{ "libraries", add_library },
	{ "programDirectories", add_programs },
};

int edits_apply(const json_t *edits, struct edit_context *self, struct error *err)
{
	const json_t *item;
	size_t index;

	if (!json_is_object(edits))
		return fail(err, "containerEdits is missing, or not an object");
	array_each (kind, kinds) {
		const json_t *items = json_object_get(edits, kind->key);

		if (items && !json_is_array(items) && !json_is_null(items))
			return fail(err, "%s is not an array", kind->key);
		if (json_array_size(items) > LIST_ITEMS_MAX)
			return fail(err, "%s has more than the limit of %d items", kind->key,
				    LIST_ITEMS_MAX);
		json_array_foreach (items, index, item)
			if (kind->apply(item, self, err) < 0)
				return fail_within(err, "%s", kind->key);
	}
	return 0;
}

void edits_finish(const struct edit_context *self)
{
	struct words directories = { 0 };

	if (!self->libraries.count)
		return;
	list_each (path, &self->libraries)
		if (!words_contain(&directories, path_parent(*path)))
			list_add(&directories, path_parent(*path));

	/* This file keeps the libraries in the cache if the job runs ldconfig. */
	const char *list = format("%s\n", text_join(&directories, "\n"));
	const struct origin origin = { ORIGIN_FEATURE, "the devices' libraries" };

	view_add(&self->plan->mounts,
		 (struct mount){ MOUNT_FILE, view_on_host(&self->plan->mounts, LOADER_CACHE),
				 LOADER_CACHE, origin, .libraries = self->libraries });
	view_add(&self->plan->mounts,
		 (struct mount){ MOUNT_FILE, list, "/etc/ld.so.conf.d/00-berth.conf", origin,
				 .size = strlen(list) });
}
