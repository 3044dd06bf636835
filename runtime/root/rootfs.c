/*
 * The root is assembled in a staging tmpfs, which covers the job's scratch directory in the new
 * mount namespace. The current directory stays beneath that tmpfs, in the scratch directory itself.
 */
#include "runtime/root/rootfs.h"

#include <sys/mount.h>
#include <sys/syscall.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/command/oci_hooks.h"
#include "runtime/host/privileges.h"
#include "runtime/host/userns_diagnosis.h"
#include "runtime/root/bind.h"
#include "runtime/root/home.h"
#include "runtime/root/layers.h"
#include "runtime/root/mounts.h"
#include "runtime/root/sandbox.h"
#include "runtime/root/skeleton.h"
#include "runtime/root/workspace.h"
#include "runtime/state/scratch_layout.h"
#include "runtime/state/written_files.h"

struct stage {
	const char *path, *skeleton, *served, *root;
};

struct builder {
	const struct plan *plan;
	int scratch;
	struct rootfs_parts parts;
	struct rootfs_report *report;
	struct stage stage;
};

static int mount_stage(const char *scratch, struct stage *stage, struct error *err)
{
	*stage = (struct stage){ scratch, path_join(scratch, "skeleton"),
				 path_join(scratch, "served"), path_join(scratch, "root") };
	if (chdir(scratch) < 0)
		return fail_errno(err, "enter %s", scratch);
	/*
	 * Under AppArmor's restriction of user namespaces, this first mount is the first step to
	 * fail.
	 */
	if (mount("tmpfs", scratch, "tmpfs", MS_NOSUID | MS_NODEV, "mode=700") < 0)
		return userns_diagnose(err);
	if (mkdir(stage->skeleton, 0755) < 0 || mkdir(stage->served, 0755) < 0 ||
	    mkdir(stage->root, 0755) < 0)
		return fail_errno(err, "prepare the root in %s", scratch);
	return 0;
}

static int open_image(const struct builder *self, struct error *err)
{
	const struct plan *plan = self->plan;
	const struct stage *stage = &self->stage;

	if (image_server_is_needed(plan) &&
	    image_server_mount(plan, self->parts.server, self->scratch, stage->served, err) < 0) {
		self->report->refusal = REFUSED_FUSE;
		return -1;
	}
	if (overlay_servers_mount(plan, self->parts.overlay_servers, stage->served, err) < 0)
		return -1;

	int image =
		open(plan->root.is_file ? path_join(stage->served, SERVED_ROOT) : plan->root.path,
		     O_PATH | O_DIRECTORY | O_CLOEXEC);

	return image < 0 ? fail_errno(err, "open the image %s", plan->root.path) : image;
}

static int mount_binds_instead(const struct stage *stage, int skeleton, int image,
			       struct error *err)
{
	if (skeleton_bind_image(image, skeleton, err) < 0)
		return -1;
	if (mount(stage->skeleton, stage->root, NULL, MS_BIND | MS_REC, NULL) < 0)
		return fail_errno(err, "mount the root");

	auto_close int root = open(stage->root, O_PATH | O_CLOEXEC);

	if (root < 0 || bind_make_read_only(root) < 0)
		return fail_errno(err, "make the root read-only");
	return 0;
}

/* The skeleton follows the image's links and accounts as the overlays have changed them. */
static int build_skeleton(const struct plan *plan, const struct stage *stage, int image,
			  const char *lower, struct placements *placements, struct error *err)
{
	auto_close int view =
		plan->root.overlays.count || plan->root.upper || plan->root.owners.count
			? layers_open_view(plan, lower, stage->root)
			: -1;
	auto_close int copy = view < 0 && plan->root.upper && plan->root.workspace &&
					      file_exists(AT_FDCWD, path_join(plan->root.workspace,
									      WORKSPACE_COPIED))
				      ? open(plan->root.upper, O_LIST)
				      : -1;
	auto_close int skeleton = open(stage->skeleton, O_PATH | O_CLOEXEC);
	int seen = view >= 0 ? view : copy >= 0 ? copy : image;
	struct mounts *mounts = allocate_permanent(sizeof *mounts);

	*mounts = home_within_root(plan, seen);
	if (placements_find(mounts, seen, placements, err) < 0 ||
	    skeleton_build(plan, placements, seen, skeleton, err) < 0 ||
	    (plan->root.workspace && (workspace_note_injected(plan, placements, seen, err) < 0 ||
				      workspace_note_owners(plan, image, err) < 0)))
		return -1;
	return view >= 0 && umount2(stage->root, MNT_DETACH) < 0
		       ? fail_errno(err, "stack the overlays")
		       : 0;
}

/* The hot layers only save time, so a host that refuses them gets a second attempt. */
static int mount_overlay_root(const struct builder *self, int skeleton, int image,
			      const char *lower)
{
	const struct plan *plan = self->plan;
	const struct stage *stage = &self->stage;
	struct error ignored;
	const char *with_hot = plan->root.hot_layers.count
				       ? layers_of_image(plan, image, &plan->root.hot_layers,
							 stage->served, &ignored)
				       : NULL;

	if (with_hot) {
		if (layers_mount(plan, format("%s:%s", path_of_fd(skeleton), with_hot),
				 stage->root) == 0)
			return 0;
		tree_remove(AT_FDCWD, SCRATCH_WORK "/work");
	}
	return layers_mount(plan, format("%s:%s", path_of_fd(skeleton), lower), stage->root);
}

static int mount_root(const struct builder *self, int image, const char *lower, struct error *err)
{
	const struct plan *plan = self->plan;
	const struct stage *stage = &self->stage;
	auto_close int skeleton = open(stage->skeleton, O_PATH | O_CLOEXEC);

	if (plan->root.is_sandbox)
		return sandbox_mount(image, self->parts.sandbox_list, skeleton, stage->root, err);
	if ((!plan->root.workspace || workspace_suits_overlay(plan)) &&
	    mount_overlay_root(self, skeleton, image, lower) == 0)
		return 0;

	int reason = errno;

	image_server_note_no_overlay(self->scratch);
	errno = reason;
	if (plan->root.workspace && !plan->root.overlays.count)
		return workspace_mount_copy(plan, image, skeleton, stage->root, err);
	if (plan->root.overlays.count || plan->root.upper) {
		error_set_errno(err, "--overlay: stack it on the image");
		return fail_advice(err, "see berth doctor on overlayfs; without that, use --bind, "
					"or make a new image with --save");
	}
	self->report->overlay_refused = !plan->root.read_only;
	return mount_binds_instead(stage, skeleton, image, err);
}

static bool has_inner_root(const struct plan *plan)
{
	list_each (mount, &plan->mounts)
		if (mount->kind == MOUNT_ROOT)
			return true;
	return false;
}

/*
 * Mounts the image with its changes at the path inner, for a MOUNT_ROOT, with nothing of berth's in
 * it. The job's root is made from an empty directory, which then replaces *image.
 */
static int mount_both_roots(const struct builder *self, int *image, const char *lower,
			    const char *inner, struct placements *placements, struct error *err)
{
	const struct plan *plan = self->plan;
	struct builder for_inner = *self;

	for_inner.stage.root = inner;
	for_inner.stage.skeleton = path_join(self->stage.path, "empty");
	if (mkdir(inner, 0755) < 0 || mkdir(for_inner.stage.skeleton, 0755) < 0)
		return fail_errno(err, "prepare the root in %s", self->stage.path);
	if ((plan->root.workspace && workspace_note_owners(plan, *image, err) < 0) ||
	    mount_root(&for_inner, *image, lower, err) < 0)
		return -1;
	close_fd(image);
	*image = open(for_inner.stage.skeleton, O_PATH | O_CLOEXEC);

	auto_close int skeleton = open(self->stage.skeleton, O_PATH | O_CLOEXEC);

	if (placements_find(&plan->mounts, *image, placements, err) < 0 ||
	    skeleton_build(plan, placements, *image, skeleton, err) < 0)
		return -1;
	return mount_binds_instead(&self->stage, skeleton, *image, err);
}

static int build_root(const struct builder *self, struct error *err)
{
	const struct plan *plan = self->plan;
	const struct stage *stage = &self->stage;
	auto_close int image = open_image(self, err);
	const char *lower =
		image < 0 || layers_add_owners(plan, image, err) < 0
			? NULL
			: layers_of_image(plan, image, &(struct words){ 0 }, stage->served, err);
	const char *inner = has_inner_root(plan) ? path_join(stage->path, "inner") : NULL;
	struct placements placements;

	if (!lower || (inner ? mount_both_roots(self, &image, lower, inner, &placements, err) < 0
			     : build_skeleton(plan, stage, image, lower, &placements, err) < 0 ||
				       mount_root(self, image, lower, err) < 0))
		return -1;
	/* The root has turned out read-only, so the home needs its own mount. */
	if (self->report->overlay_refused &&
	    placements_find(&plan->mounts, image, &placements, err) < 0)
		return -1;

	auto_close int root = open(stage->root, O_PATH | O_CLOEXEC);

	/*
	 * Without MS_UNBINDABLE, a bind of a directory above the scratch would include the new
	 * root.
	 */
	if (root < 0 || mount(NULL, stage->path, NULL, MS_UNBINDABLE, NULL) < 0)
		return fail_errno(err, "open the new root");

	struct mounting mounting = {
		plan, &placements, root, image, .packs = stage->served, .inner_root = inner
	};
	struct rootfs_report *report = self->report;
	int result = mounts_apply(&mounting, err);

	report->refusal = mounting.refusal;
	snprintf(report->covered, sizeof report->covered, "%s",
		 mounting.hidden ? mounting.hidden : "");
	if (result == 0 && mounting.filled_home && written_files_note_home(self->scratch) < 0)
		return fail_errno(err, "note the image's files in the home");
	return result;
}

/*
 * An unprivileged user has no capabilities outside the namespaces, so the hooks that the
 * specification runs in the runtime's namespace run here too.
 */
static int run_creation_hooks(const struct plan *plan, const struct stage *stage, struct error *err)
{
	if (!plan->hooks.count)
		return 0;
	/* Hooks look their pid up in /proc. */
	if ((plan->namespaces & CLONE_NEWPID) &&
	    mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
		return fail_errno(err, "mount /proc for the OCI hooks");
	if (oci_hooks_write_bundle(plan, stage->path, err) < 0 || privileges_pass_on(err) < 0)
		return -1;
	umask(022);
	for (enum hook_stage when = STAGE_PRESTART; when <= STAGE_CREATE_CONTAINER; when++)
		if (oci_hooks_run(plan, when, stage->path, getpid(), err) < 0)
			return plan->root.read_only
				       ? fail_advice(
						 err,
						 "if it writes to the root, leave out --read-only")
				       : -1;
	return 0;
}

static int switch_root(const char *root, struct error *err)
{
	if (chdir(root) < 0)
		return fail_errno(err, "enter the new root");
	/* The old root ends up on top of the new one, so it needs no directory of its own. */
	if (syscall(SYS_pivot_root, ".", ".") == 0)
		return umount2(".", MNT_DETACH) < 0 ? fail_errno(err, "detach the host's root") : 0;
	/* pivot_root fails if the root is an initramfs, as on a diskless node. */
	if (mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
		return fail_errno(err, "switch to the new root");
	return 0;
}

int rootfs_enter(const struct plan *plan, const struct scratch *scratch, struct rootfs_parts parts,
		 struct rootfs_report *report, struct error *err)
{
	struct builder self = { plan, scratch->locked_dir.fd, parts, .report = report };
	mode_t users_umask = umask(0);

	if (mount_stage(scratch->path, &self.stage, err) < 0 || build_root(&self, err) < 0 ||
	    run_creation_hooks(plan, &self.stage, err) < 0 || switch_root(self.stage.root, err) < 0)
		return -1;
	umask(users_umask);
	return 0;
}
