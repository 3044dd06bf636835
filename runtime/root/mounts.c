#include "runtime/root/mounts.h"

#include <sys/mount.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/root/bind.h"

static const struct {
	const char *type;
	unsigned long flags;
	const char *options;
} new_file_systems[] = {
	[MOUNT_TMPFS] = { "tmpfs", MS_NOSUID | MS_NODEV, "mode=755" },
	[MOUNT_PROC] = { "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL },
	[MOUNT_PTS] = { "devpts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=666,mode=620" },
};

static const struct mount *holder_of(const struct placements *placements,
				     const struct placement *inner)
{
	const struct mount *holder = NULL;

	for (const struct placement *outer = placements->items; outer < inner; outer++)
		if (mount_is_real(outer->mount) && path_below(inner->path, outer->path))
			holder = outer->mount;
	return holder;
}

/* What berth makes in a directory of the user's stays there, and must not be in their way. */
static mode_t parent_mode(const struct mount *holder, const struct placement *inner)
{
	return inner->mount->writable_parents || (holder && holder->kind == MOUNT_BIND) ? 0755
											: 0555;
}

static int open_or_make(int root, const char *path, mode_t mode, mode_t parents)
{
	int fd = root_open(root, path, O_PATH);

	if (fd >= 0 || errno != ENOENT)
		return fd;

	auto_close int parent = open_or_make(root, path_parent(path), S_IFDIR | parents, parents);
	const char *name = path_name(path);

	if (parent < 0)
		return -1;
	/* EEXIST: another rank was quicker, in a directory that both have bound. */
	if ((S_ISDIR(mode) ? mkdirat(parent, name, mode) : mknodat(parent, name, mode, 0)) < 0 &&
	    errno != EEXIST)
		return -1;
	return root_open(root, path, O_PATH);
}

static int make_nested_link(int root, const struct placement *placement, mode_t parents)
{
	auto_close int parent =
		open_or_make(root, path_parent(placement->path), S_IFDIR | parents, parents);

	if (parent < 0 ||
	    symlinkat(placement->mount->source, parent, path_name(placement->path)) < 0)
		return errno == EEXIST ? 0 : -1;
	return 0;
}

static int make_nested_file(int root, const struct placement *placement, mode_t parents)
{
	auto_close int made = open_or_make(root, placement->path, S_IFREG | 0644, parents);
	auto_close int file = made < 0 ? -1 : root_open(root, placement->path, O_WRONLY);

	return file < 0 ? -1 : write_all(file, placement->mount->source, placement->mount->size);
}

static int attach(const struct mount *wanted, const char *packs, int target)
{
	if (wanted->kind < COUNT(new_file_systems) && new_file_systems[wanted->kind].type) {
		const char *type = new_file_systems[wanted->kind].type;

		return mount(type, path_of_fd(target), type, new_file_systems[wanted->kind].flags,
			     new_file_systems[wanted->kind].options);
	}

	/* Opened only now: a descriptor from before the mount namespace gives EINVAL. */
	auto_close int source =
		open(wanted->kind == MOUNT_PACK ? path_join(packs, wanted->source) : wanted->source,
		     O_PATH | O_CLOEXEC);

	return source < 0 ? -1 : bind_tree(source, target);
}

static int apply(const struct placements *placements, const struct placement *placement, int root,
		 const char *packs, struct error *err)
{
	const struct mount *mount = placement->mount, *holder = holder_of(placements, placement);
	mode_t parents = parent_mode(holder, placement);

	if (mount->kind == MOUNT_LINK && placement->nested &&
	    make_nested_link(root, placement, parents) < 0)
		return fail_errno(err, "make the link %s", mount->target);
	if (mount->kind == MOUNT_FILE && holder && holder->kind == MOUNT_TMPFS &&
	    make_nested_file(root, placement, parents) < 0)
		return fail_errno(err, "write %s", mount->target);
	if (!mount_is_real(mount))
		return 0;

	auto_close int target = open_or_make(
		root, placement->path, mount->is_file ? S_IFREG | 0644 : S_IFDIR | 0755, parents);

	if (target < 0) {
		error_set_errno(err, "make the mount point %s", mount->target);
		return fail_advice(err, "create it on the host, or choose another destination");
	}
	if (attach(mount, packs, target) < 0)
		return fail_errno(err, "mount %s", mount->target);
	return 0;
}

static int protect(const struct placement *placement, int root, struct error *err)
{
	auto_close int top = root_open(root, placement->path, O_PATH);

	if (top < 0 || bind_make_read_only(top) < 0)
		return fail_errno(err, "make %s read-only", placement->mount->target);
	return 0;
}

int mounts_apply(const struct placements *placements, int root, const char *packs,
		 enum refusal *refusal, struct error *err)
{
	list_each (placement, placements) {
		const struct mount *mount = placement->mount;
		/* A bind at once, so that no mount point is made in it. */
		bool protect_now = mount->read_only && mount->kind != MOUNT_TMPFS;

		if (apply(placements, placement, root, packs, err) == 0 &&
		    (!protect_now || protect(placement, root, err) == 0))
			continue;
		/* As in a pod, where parts of the host's /proc are masked. */
		if (mount->kind == MOUNT_PROC && err->number == EPERM)
			*refusal = REFUSED_PROC;
		return fail_within(err, "%s", mount->origin);
	}
	list_each (placement, placements) {
		if (!placement->mount->read_only || placement->mount->kind != MOUNT_TMPFS)
			continue;

		auto_close int top = root_open(root, placement->path, O_PATH);

		if (top < 0 ||
		    (placement->mount->is_unlistable && chmod(path_of_fd(top), 0111) < 0) ||
		    mount(NULL, path_of_fd(top), NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) < 0)
			return fail_errno(err, "make %s read-only", placement->mount->target);
	}
	return 0;
}
