#include "runtime/root/layers.h"

#include <sys/file.h>
#include <sys/mount.h>

#include "runtime/base/copy.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/root/overlay_files.h"
#include "runtime/state/scratch_layout.h"

/* Names a layer by a descriptor, so that no path needs quoting. It stays open until the exec. */
static const char *layer_name(const char *path)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? NULL : path_of_fd(fd);
}

/*
 * Without userxattr, removing a directory of the image gives EIO. Ubuntu's older kernels do not
 * know that option.
 */
static int mount_overlay(const char *target, unsigned long flags, const char *layers,
			 const char *extras, bool on_older_kernels)
{
	flags |= MS_NOSUID | MS_NODEV;
	if (mount("berth", target, "overlay", flags, format("%s,userxattr%s", layers, extras)) == 0)
		return 0;
	return on_older_kernels ? mount("berth", target, "overlay", flags, layers) : -1;
}

int layers_mount(const struct plan *plan, const char *lower, const char *target)
{
	bool is_users = plan->root.upper && !plan->root.workspace;

	if (plan->root.read_only)
		return mount_overlay(target, MS_RDONLY, format("lowerdir=%s", lower), "", true);

	const char *upper = plan->root.upper ? layer_name(plan->root.upper) : SCRATCH_UPPER;
	const char *work = plan->root.upper ? layer_name(plan->root.work) : SCRATCH_WORK;

	/* A volatile work directory cannot be mounted a second time. */
	if (!upper || !work ||
	    (plan->root.workspace && tree_remove(AT_FDCWD, path_join(plan->root.work, "work")) < 0))
		return -1;
	/* Without volatile, unmounting flushes the whole disk. */
	if (mount_overlay(target, 0,
			  format("lowerdir=%s,upperdir=%s,workdir=%s", lower, upper, work),
			  is_users ? "" : ",volatile", !plan->root.workspace) < 0)
		return -1;
	/* overlayfs gives this directory the mode 0, at which the user's rm -rf would stop. */
	if (is_users)
		chmod(path_join(work, "work"), S_IRWXU);
	return 0;
}

int layers_mount_temporary(const char *lower, const char *upper, const char *work,
			   const char *target)
{
	return mount_overlay(target, 0,
			     format("lowerdir=%s,upperdir=%s,workdir=%s", lower, upper, work),
			     ",volatile", true);
}

static bool leads_to_listed(const char *path, const void *owners)
{
	return owner_list_reaches(owners, path);
}

int layers_add_owners(const struct plan *plan, int image, struct error *err)
{
	auto_close int scratch = plan->root.owners.count ? open(".", O_LIST) : -1;

	if (scratch < 0 || !owner_can_be_recorded(scratch))
		return 0;

	auto_close int layer = tree_make_empty(scratch, SCRATCH_OWNERS, 0755);

	if (layer < 0)
		return fail_errno(err, "write to %s", plan->scratch);
	if (tree_copy_some(image, layer, 0,
			   (struct copy_filter){ leads_to_listed, .context = &plan->root.owners },
			   err) < 0 ||
	    owner_list_apply(&plan->root.owners, layer, err) < 0)
		return fail_advice(err, "set BERTH_SCRATCH to a local disk with room for the "
					"image's files that are not root's");
	return 0;
}

const char *layers_of_image(const struct plan *plan, int image, const struct words *hot_layers,
			    const char *served, struct error *err)
{
	const char *owners = plan->root.owners.count ? layer_name(SCRATCH_OWNERS) : NULL;
	const char *lower = owners ? format("%s:%s", owners, path_of_fd(image)) : path_of_fd(image);

	list_each (layer, hot_layers) {
		const char *name = layer_name(*layer);

		lower = name ? format("%s:%s", name, lower) : lower;
	}

	list_each (overlay, &plan->root.overlays) {
		const char *top = overlay->is_ext3 ? overlay_file_mount_point(overlay, served)
				  : overlay->pack  ? format("%s/%zu", served, overlay->pack)
						   : overlay->path;
		/* Apptainer's overlays have the subdirectories upper and work. */
		bool has_upper = !overlay->is_ext3 &&
				 is_directory(AT_FDCWD, path_join(top, "upper")) &&
				 is_directory(AT_FDCWD, path_join(top, "work"));
		const char *name = layer_name(has_upper ? path_join(top, "upper") : top);

		if (!name)
			return error_set_errno(err, "open the overlay %s", overlay->path), NULL;
		lower = format("%s:%s", name, lower);
	}
	return lower;
}

int layers_open_view(const struct plan *plan, const char *lower, const char *target)
{
	const char *upper = plan->root.upper ? layer_name(plan->root.upper) : NULL;

	if (mount_overlay(target, MS_RDONLY,
			  format("lowerdir=%s%s%s", upper ? upper : "", upper ? ":" : "", lower),
			  "", true) < 0)
		return -1;
	return open(target, O_PATH | O_CLOEXEC);
}

/* A file system without such locks, such as NFS, cannot be an overlay's upper layer either. */
static int lock(const char *path, int kind, struct error *err)
{
	auto_close int fd = open(path, O_LIST);

	if (fd >= 0 && flock(fd, kind | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return fail(err,
			    "the overlay %s is in use by another job, and one of the two writes to "
			    "it; wait for that to end, or give both :ro",
			    path);
	take_fd(&fd);
	return 0;
}

int layers_lock(const struct plan *plan, struct error *err)
{
	static bool is_locked; /* set by an earlier attempt to start */

	if (is_locked || plan->preflight)
		return 0;
	is_locked = true;
	list_each (overlay, &plan->root.overlays) {
		const char *upper = path_join(overlay->path, "upper");

		if (!overlay->pack && !overlay->is_ext3 &&
		    lock(is_directory(AT_FDCWD, upper) ? upper : overlay->path, LOCK_SH, err) < 0)
			return -1;
	}
	return plan->root.upper && !plan->root.workspace ? lock(plan->root.upper, LOCK_EX, err) : 0;
}
