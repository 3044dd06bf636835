#include "runtime/root/home.h"

#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/root/image_files.h"
#include "runtime/state/scratch_layout.h"

static const struct mount *mount_at(const struct mounts *mounts, const char *target)
{
	list_each (mount, mounts)
		if (equal(mount->target, target))
			return mount;
	return NULL;
}

/* Returns the home's mount if it is temporary and lies directly on a temporary root, else NULL. */
static const struct mount *temporary_home(const struct plan *plan, int image)
{
	const struct mount *home = mount_at(&plan->mounts, plan->identity.home);

	if (!home || home->kind != MOUNT_SCRATCH || !home->keeps_image ||
	    !equal(home->source, SCRATCH_HOME) || plan->root.read_only || plan->root.upper ||
	    plan->root.workspace || plan->root.overlays.count || plan->root.is_sandbox)
		return NULL;
	list_each (mount, &plan->mounts)
		if (mount != home && mount->kind != MOUNT_PLACEHOLDER &&
		    path_below(home->target, mount->target))
			return NULL;

	const char *path = root_resolve(image, home->target);

	return path && equal(path, home->target) ? home : NULL;
}

static bool add_dot_files(struct mounts *mounts, const struct mount *home, int directory)
{
	auto_closedir DIR *listing = directory_open(directory, ".");
	struct bytes contents;

	for (const struct dirent *entry; listing && (entry = directory_next(listing));) {
		const char *target = path_join(home->target, entry->d_name);

		if (file_read(directory, entry->d_name, MIB, &contents) < 0)
			return false;
		if (!mount_at(mounts, target))
			list_add(mounts, { MOUNT_FILE, contents.data, target, home->origin,
					   contents.size, .unless_in_image = true });
	}
	return listing;
}

static void add_parents(struct mounts *mounts, const struct mount *home, const char *target)
{
	for (const char *path = path_parent(target); path_below(path, home->target);
	     path = path_parent(path))
		if (!mount_at(mounts, path))
			list_add(mounts,
				 { MOUNT_DIRECTORY, .target = path, .origin = home->origin });
}

struct mounts home_within_root(const struct plan *plan, int image)
{
	const struct mount *home = temporary_home(plan, image);
	scoped(image_files_close) struct image_files files = { .are_few = true };
	struct mounts mounts = { 0 };

	if (home)
		image_files_add_users_home(&files, plan, image, home->target);
	if (!home || !files.are_few)
		return plan->mounts;
	list_each (mount, &plan->mounts) {
		list_add(&mounts, *mount);
		if (mount == home)
			mounts.items[mounts.count - 1].kind = MOUNT_DIRECTORY;
	}
	list_each (mount, &plan->mounts)
		if (mount->writable_parents)
			add_parents(&mounts, home, mount->target);
	return !files.count || add_dot_files(&mounts, home, files.directories[0]) ? mounts
										  : plan->mounts;
}
