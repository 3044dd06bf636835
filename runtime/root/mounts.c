#include "runtime/root/mounts.h"

#include <sys/mount.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/root/bind.h"
#include "runtime/root/image_files.h"
#include "runtime/state/scratch_layout.h"

static const struct {
	const char *type;
	unsigned long flags;
	const char *options;
} new_file_systems[] = {
	[MOUNT_TMPFS] = { "tmpfs", MS_NOSUID | MS_NODEV, "mode=755" },
	[MOUNT_PROC] = { "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL },
	[MOUNT_PTS] = { "devpts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=666,mode=620" },
};

/* Returns the innermost mount that contains the placement, or NULL. */
static const struct placement *enclosing_mount(const struct placements *placements,
					       const struct placement *inner)
{
	const struct placement *enclosing = NULL;

	for (const struct placement *outer = placements->items; inner->nested && outer < inner;
	     outer++)
		if (mount_is_real(outer->mount) && path_below(inner->path, outer->path))
			enclosing = outer;
	return enclosing;
}

/*
 * Directories that berth creates inside a bind stay on the host, so the user must be able to write
 * to them.
 */
static mode_t parent_mode(const struct placements *placements, const struct placement *inner)
{
	const struct placement *enclosing = enclosing_mount(placements, inner);

	return inner->mount->writable_parents || (enclosing && enclosing->mount->kind == MOUNT_BIND)
		       ? 0755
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
	/* EEXIST means that another rank was quicker, in a directory that both ranks have bound. */
	if ((S_ISDIR(mode) ? mkdirat(parent, name, mode) : mknodat(parent, name, mode, 0)) < 0 &&
	    errno != EEXIST)
		return -1;
	return root_open(root, path, O_PATH);
}

/* Creates the mount point or the link at path below top. */
static int create_target(const struct placements *placements, const struct placement *placement,
			 int top, const char *path)
{
	const struct mount *mount = placement->mount;
	mode_t parents = parent_mode(placements, placement);

	if (mount->kind != MOUNT_LINK)
		return open_or_make(top, path, mount->is_file ? S_IFREG | 0644 : S_IFDIR | 0755,
				    parents);

	auto_close int parent = open_or_make(top, path_parent(path), S_IFDIR | parents, parents);

	if (parent < 0 ||
	    (symlinkat(mount->source, parent, path_name(path)) < 0 && errno != EEXIST))
		return -1;
	return take_fd(&parent);
}

/* Call this before adding the image's files, so that none of them blocks a mount point. */
static int create_targets_within(const struct placements *placements, const struct placement *outer,
				 int top)
{
	list_each (inner, placements) {
		if (enclosing_mount(placements, inner) != outer ||
		    !(mount_is_real(inner->mount) || inner->mount->kind == MOUNT_LINK))
			continue;

		auto_close int place =
			create_target(placements, inner, top,
				      format("/%s", path_below(inner->path, outer->path)));

		if (place < 0)
			return -1;
	}
	return 0;
}

static int attach_new(enum mount_kind kind, int target)
{
	const char *type = new_file_systems[kind].type;

	return mount(type, path_of_fd(target), type, new_file_systems[kind].flags,
		     new_file_systems[kind].options);
}

static const char *source_of(const struct mounting *self, const struct mount *mount)
{
	return mount->kind == MOUNT_PACK   ? path_join(self->packs, mount->source)
	       : mount->kind == MOUNT_ROOT ? self->inner_root
					   : mount->source;
}

static int attach(const struct mounting *self, const struct mount *wanted, int target)
{
	if (wanted->kind < COUNT(new_file_systems) && new_file_systems[wanted->kind].type)
		return attach_new(wanted->kind, target);

	/*
	 * The source is opened only now, because a descriptor from the old mount namespace gives
	 * EINVAL.
	 */
	auto_close int source = open(source_of(self, wanted), O_PATH | O_CLOEXEC);

	return source < 0 ? -1 : bind_tree(source, target);
}

static bool has_entries(int root, const char *path)
{
	auto_close int directory = root_open(root, path, O_PATH | O_DIRECTORY);
	auto_closedir DIR *listing = directory < 0 ? NULL : directory_open(directory, ".");

	return listing && directory_next(listing);
}

static void note_hidden(struct mounting *self, const char *path)
{
	self->hidden = self->hidden ? self->hidden : path;
}

static int attach_over_image(struct mounting *self, const struct placement *placement,
			     const struct image_files *files)
{
	auto_close int part = open(placement->mount->source, O_PATH | O_CLOEXEC);
	const char *hidden = NULL;

	self->filled_home |= equal(placement->mount->source, SCRATCH_HOME);
	if (create_targets_within(self->placements, placement, part) < 0 ||
	    image_files_mount_beneath(files, self->placements, placement, self->root, &hidden) < 0)
		return -1;
	note_hidden(self, hidden);
	return 0;
}

/*
 * Merges the image's entries into a read-only mount. They are bound from the root, so they stay as
 * writable as the rest of the root.
 */
static int attach_merged_read_only(struct mounting *self, const struct placement *placement,
				   int target)
{
	const struct mount *wanted = placement->mount;
	struct entry_binding hosts = { .read_only = true },
			     images = { .reserved = self->placements };
	auto_close int source =
		wanted->kind == MOUNT_BIND ? open(wanted->source, O_PATH | O_CLOEXEC) : -1;

	if (attach_new(MOUNT_TMPFS, target) < 0)
		return -1;

	auto_close int top = root_open(self->root, placement->path, O_PATH);

	/* The image's directories are merged only with berth's own, and never with the host's. */
	images.merges = wanted->kind != MOUNT_BIND;
	if ((images.merges ? create_targets_within(self->placements, placement, top)
			   : bind_entries(&hosts, source, top, placement->path)) < 0 ||
	    bind_entries(&images, target, top, placement->path) < 0)
		return -1;
	note_hidden(self, images.hidden);
	return mount(NULL, path_of_fd(top), NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL);
}

/*
 * Binds the host's entries among the image's. New files go to the scratch, and berth moves them to
 * the host after the job.
 */
static int attach_merged_writable(const struct placement *placement, int target)
{
	auto_close int source = open(placement->mount->source, O_PATH | O_CLOEXEC);

	return source < 0 ? -1
			  : bind_entries(&(struct entry_binding){ .merges = true }, source, target,
					 placement->path);
}

/* Returns 1 if the mount is in place with the image's files, and 0 if a plain mount is needed. */
static int attach_with_image(struct mounting *self, const struct placement *placement, int target)
{
	const struct mount *mount = placement->mount;
	const struct placement *enclosing = enclosing_mount(self->placements, placement);
	scoped(image_files_close) struct image_files files = { .count = 0 };

	if (mount->kind == MOUNT_SCRATCH && mount->keeps_image) {
		image_files_find(self->plan, placement, self->image, &files);
		return !files.count ? 0 : attach_over_image(self, placement, &files) < 0 ? -1 : 1;
	}
	/*
	 * Files inside a bind are the host's, and an image's /dev or /proc is never worth keeping.
	 */
	if (mount->is_file || mount->origin.kind == ORIGIN_BERTH ||
	    (enclosing && enclosing->mount->kind != MOUNT_SCRATCH) ||
	    !has_entries(self->root, placement->path))
		return 0;
	if (mount->keeps_image)
		return (mount->read_only ? attach_merged_read_only(self, placement, target)
					 : attach_merged_writable(placement, target)) < 0
			       ? -1
			       : 1;
	note_hidden(self, placement->path);
	return 0;
}

static int protect(const struct placement *placement, int root, struct error *err)
{
	auto_close int top = root_open(root, placement->path, O_PATH);

	if (top < 0 || bind_make_read_only(top) < 0)
		return fail_errno(err, "make %s read-only", placement->mount->target);
	return 0;
}

/* Writes a file inside a tmpfs. Files in the root are in the skeleton, and binds get no files. */
static int write_nested_file(const struct mounting *self, const struct placement *placement)
{
	const struct placement *enclosing = enclosing_mount(self->placements, placement);

	if (!enclosing || enclosing->mount->kind != MOUNT_TMPFS)
		return 0;

	auto_close int made = open_or_make(self->root, placement->path, S_IFREG | 0644,
					   parent_mode(self->placements, placement));
	auto_close int file = made < 0 ? -1 : root_open(self->root, placement->path, O_WRONLY);
	struct bytes contents = mount_contents(placement->mount, self->image);

	if (file < 0 || write_all(file, contents.data, contents.size) < 0)
		return -1;
	return placement->mount->mode ? fchmod(file, placement->mount->mode) : 0;
}

static int apply(struct mounting *self, const struct placement *placement, struct error *err)
{
	const struct mount *mount = placement->mount;

	if (mount->kind == MOUNT_FILE)
		return write_nested_file(self, placement) < 0
			       ? fail_errno(err, "write %s", mount->target)
			       : 0;
	if (!mount_is_real(mount) && !(mount->kind == MOUNT_LINK && placement->nested))
		return 0;

	auto_close int target =
		create_target(self->placements, placement, self->root, placement->path);

	if (mount->kind == MOUNT_LINK)
		return target < 0 ? fail_errno(err, "make the link %s", mount->target) : 0;
	if (target < 0) {
		error_set_errno(err, "make the mount point %s", mount->target);
		return fail_advice(err, "create it on the host, or choose another destination");
	}

	if (mount->kind == MOUNT_SCRATCH && equal(mount->source, SCRATCH_HOME) &&
	    mkdir(SCRATCH_HOME, 0700) < 0)
		return fail_errno(err, "make %s in the job's scratch", mount->target);

	int result = attach_with_image(self, placement, target);

	if (result)
		return result < 0
			       ? fail_errno(err, "mount %s with the image's files", mount->target)
			       : 0;
	if (attach(self, mount, target) < 0)
		return fail_errno(err, "mount %s", mount->target);
	/* A bind becomes read-only at once, so that no mount point is created in it. */
	return mount->read_only && mount->kind != MOUNT_TMPFS ? protect(placement, self->root, err)
							      : 0;
}

/* When the real home is bound, the files in the home of the image's user cannot be shown. */
static void note_hidden_home(struct mounting *self)
{
	scoped(image_files_close) struct image_files files = { .are_few = true };
	const char *home = self->plan->identity.home;
	const struct mount *enclosing = NULL;

	list_each (placement, self->placements)
		enclosing =
			path_below(home, placement->mount->target) ? placement->mount : enclosing;
	if (enclosing && enclosing->kind == MOUNT_BIND)
		image_files_add_users_home(&files, self->plan, self->image, home);
	if (!files.are_few)
		note_hidden(self, "its user's home");
}

int mounts_apply(struct mounting *mounting, struct error *err)
{
	const struct placements *placements = mounting->placements;

	list_each (placement, placements) {
		if (apply(mounting, placement, err) == 0)
			continue;
		/* This happens in a pod, where parts of the host's /proc are masked. */
		if (placement->mount->kind == MOUNT_PROC && err->number == EPERM)
			mounting->refusal = REFUSED_PROC;
		return fail_within(err, "%s", origin_text(placement->mount->origin));
	}
	note_hidden_home(mounting);
	list_each (placement, placements) {
		if (!placement->mount->read_only || placement->mount->kind != MOUNT_TMPFS)
			continue;

		auto_close int top = root_open(mounting->root, placement->path, O_PATH);

		if (top < 0 ||
		    (placement->mount->is_unlistable && chmod(path_of_fd(top), 0111) < 0) ||
		    mount(NULL, path_of_fd(top), NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) < 0)
			return fail_errno(err, "make %s read-only", placement->mount->target);
	}
	return 0;
}
