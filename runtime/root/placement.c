#include "runtime/root/placement.h"

#include <stdlib.h>

#include "runtime/base/loader_cache.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

struct bytes mount_contents(const struct mount *mount, int image)
{
	if (!mount->libraries.count)
		return (struct bytes){ (char *)mount->source, mount->size };

	auto_close int host = mount->source ? open("/", O_PATH | O_CLOEXEC) : -1;
	struct loader_cache cache = mount->source ? loader_cache_read(host, mount->source)
						  : loader_cache_read(image, LOADER_CACHE);

	return loader_cache_extend(&cache, &mount->libraries);
}

bool mount_is_real(const struct mount *mount)
{
	return mount->kind != MOUNT_LINK && mount->kind != MOUNT_COPY &&
	       mount->kind != MOUNT_FILE && mount->kind != MOUNT_DIRECTORY &&
	       mount->kind != MOUNT_PLACEHOLDER;
}

/* Shorter paths come first, so parents precede children. Ties keep the plan's order. */
static int compare_placements(const void *a, const void *b)
{
	const struct placement *left = a, *right = b;
	size_t left_length = strlen(left->path), right_length = strlen(right->path);

	if (left_length != right_length)
		return left_length < right_length ? -1 : 1;
	return (left->mount > right->mount) - (left->mount < right->mount);
}

static void sort(struct placements *placements)
{
	if (placements->count)
		qsort(placements->items, placements->count, sizeof *placements->items,
		      compare_placements);
}

static const char *resolve(const struct placements *placed, int image, const struct mount *mount)
{
	/* Another mount hides the image's files below it, so links there are not followed. */
	list_each (outer, placed) {
		const char *rest = path_below(mount->target, outer->mount->target);

		if (rest && mount_is_real(outer->mount))
			return path_join(outer->path, rest);
	}
	if (mount_is_real(mount))
		return root_resolve(image, mount->target);

	/*
	 * Files and links replace a link in the image, such as /etc/resolv.conf, and do not follow
	 * it.
	 */
	const char *parent = root_resolve(image, path_parent(mount->target));

	return parent ? path_join(parent, path_name(mount->target)) : NULL;
}

static bool is_nested(const struct placements *placements, const struct placement *inner)
{
	for (const struct placement *outer = placements->items; outer < inner; outer++)
		if (mount_is_real(outer->mount) && path_below(inner->path, outer->path))
			return true;
	return false;
}

int placements_find(const struct mounts *mounts, int image, struct placements *placements,
		    struct error *err)
{
	struct placements wanted = { 0 };
	struct stat status;

	list_each (mount, mounts)
		list_add(&wanted, { mount, mount->target, false });
	sort(&wanted);

	*placements = (struct placements){ 0 };
	list_each (next, &wanted) {
		const struct mount *mount = next->mount;

		if (mount->unless_in_image && root_stat(image, mount->target, &status) == 0)
			continue;
		if (mount->needs_parent &&
		    root_stat(image, path_parent(mount->target), &status) < 0)
			continue;

		const char *path = resolve(placements, image, mount);

		if (!path)
			return fail_errno(err, "find %s in the image, for %s", mount->target,
					  origin_text(mount->origin));
		if (equal(path, "/"))
			return fail(err, "%s is a link to / in the image, so %s cannot go there",
				    mount->target, origin_text(mount->origin));
		list_add(placements, { mount, path, false });
	}
	sort(placements);
	list_each (placement, placements)
		placement->nested = is_nested(placements, placement);
	return 0;
}
