#include "launcher/datasets/datasets.h"

#include "launcher/planning/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/mount_table.h"

#define INSIDE "/datasets"
#define ORIGIN "the datasets"

struct root {
	const char *path; /* as configured */
	const char *real;
	struct words names, links;
};

static int list_root(struct root *root)
{
	auto_closedir DIR *listing = directory_open(AT_FDCWD, root->path);

	if (!listing || !(root->real = path_real(root->path)))
		return -1;
	for (const struct dirent *entry; (entry = directory_next(listing));) {
		if (entry->d_type == DT_LNK)
			list_add(&root->links, text_copy(entry->d_name));
		if (*entry->d_name != '.')
			list_add(&root->names, text_copy(entry->d_name));
	}
	words_sort(&root->names);
	return 0;
}

static int bind_dataset(struct plan *plan, const struct root *root, const char *name,
			const char *target, struct error *err)
{
	return view_add_host(plan,
			     (struct mount){ MOUNT_BIND, path_join(root->path, name), target,
					     ORIGIN, .read_only = true },
			     err);
}

static int bind_each(struct plan *plan, const struct root *root, const struct words *names,
		     bool required, struct error *err)
{
	view_add(plan, (struct mount){ MOUNT_TMPFS, .target = INSIDE, .origin = ORIGIN,
				       .read_only = true });
	list_each (name, names) {
		if (required && (strchr(*name, '/') || **name == '.'))
			return fail(err, "--dataset %s: give a name in %s, not a path", *name,
				    root->path);
		if (bind_dataset(plan, root, *name, path_join(INSIDE, *name), err) == 0 ||
		    !required)
			continue;

		const char *nearest = text_nearest(*name, &root->names);

		error_prepend(err, "--dataset %s", *name);
		return nearest ? fail_advice(err, "did you mean %s?", nearest)
			       : fail_advice(err, "see ls %s", root->path);
	}
	return 0;
}

/* Under a private bind an automount never arrives, so each is set off now, on the host. */
static void trigger_automounts(const struct root *root)
{
	struct mount_table mounts = { 0 };
	struct words entries;

	mount_table_read(root->real, "autofs", &mounts);
	list_each (mount, &mounts) {
		/* Opening a direct one mounts it; an indirect one has an entry for each mount. */
		directory_names(AT_FDCWD, mount->point, &entries);
		if (mount_is_autofs(mount->point))
			list_each (entry, &entries)
				is_directory(AT_FDCWD, format("%s/%s/.", mount->point, *entry));
	}
}

/*
 * A link out of the root gets its target bound where it points. False if that place is the
 * image's, or is writable already.
 */
static bool bind_link_targets(struct plan *plan, const struct root *root)
{
	struct words outward = { 0 }, targets = { 0 };
	struct error ignored;

	list_each (name, &root->links) {
		const char *link = path_link(AT_FDCWD, path_join(root->path, *name));
		const char *target = path_normal(INSIDE, link ? link : ".");
		const struct mount *holder = view_holder(plan, target);

		if (path_below(target, INSIDE) || path_below(target, root->path))
			continue;
		if (would_hide_image(target) || view_holds_mounts(plan, target) ||
		    (holder && holder->kind != MOUNT_SCRATCH))
			return false;
		list_add(&outward, *name);
		list_add(&targets, target);
	}
	for (size_t i = 0; i < outward.count; i++)
		bind_dataset(plan, root, outward.items[i], targets.items[i], &ignored);
	return true;
}

/* So that scripts and links which name the host's path work too. */
static void plan_host_path(struct plan *plan, const struct root *root)
{
	const struct mount *holder = view_holder(plan, root->path);

	if (holder && holder->kind != MOUNT_SCRATCH)
		return;
	/* Through a link, a writable bind below it would land in /datasets as well. */
	if (view_holds_mounts(plan, root->path))
		view_add(plan, (struct mount){ MOUNT_BIND, root->real, root->path, ORIGIN,
					       .read_only = true });
	else
		view_add(plan, (struct mount){ MOUNT_LINK, INSIDE, root->path, .origin = ORIGIN });
}

int datasets_plan(const char *path, const struct words *names, struct plan *plan,
		  struct words *shown, struct error *err)
{
	struct root root = { .path = path };

	*shown = (struct words){ 0 };
	if (view_holder(plan, INSIDE))
		return names->count
			       ? fail(err, "--dataset and a bind on " INSIDE " exclude each other")
			       : 0;
	if (list_root(&root) < 0) {
		if (names->count)
			return fail_errno(err, "--dataset %s: the datasets' directory %s",
					  names->items[0], path);
		if (errno != ENOENT)
			say("the job has no " INSIDE ": %s: %s", path, strerror(errno));
		return 0;
	}
	*shown = names->count ? *names : root.names;
	if (!names->count)
		trigger_automounts(&root);
	if (!names->count && bind_link_targets(plan, &root))
		view_add(plan, (struct mount){ MOUNT_BIND, root.real, INSIDE, ORIGIN,
					       .read_only = true });
	else if (bind_each(plan, &root, shown, names->count, err) < 0)
		return -1;
	plan_host_path(plan, &root);
	return 0;
}
