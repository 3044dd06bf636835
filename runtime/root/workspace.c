#include "runtime/root/workspace.h"

#include <sys/mount.h>
#include <sys/xattr.h>

#include "runtime/base/copy.h"
#include "runtime/base/file.h"
#include "runtime/base/owner.h"
#include "runtime/base/owner_table.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static const char *part(const struct plan *plan, const char *name)
{
	return path_join(plan->root.workspace, name);
}

static void note(FILE *list, int kind, const char *path)
{
	fprintf(list, "%c%s%c", kind, path + 1, 0);
}

int workspace_note_injected(const struct plan *plan, const struct placements *placements, int image,
			    struct error *err)
{
	auto_fclose FILE *list = fopen(part(plan, WORKSPACE_INJECTED), "ae");
	const char *etc = root_resolve(image, "/etc");

	if (!list || !etc)
		return fail_errno(err, "write to %s", plan->root.workspace);
	if (!plan->identity.as_root) {
		note(list, INJECTED_FILE, path_join(etc, "passwd"));
		note(list, INJECTED_FILE, path_join(etc, "group"));
	}
	list_each (placement, placements)
		if (!placement->nested)
			note(list,
			     mount_is_real(placement->mount)	    ? INJECTED_MOUNT
			     : placement->mount->kind == MOUNT_LINK ? INJECTED_LINK
								    : INJECTED_FILE,
			     placement->path);
	return fflush(list) != 0 ? fail_errno(err, "write to %s", plan->root.workspace) : 0;
}

int workspace_note_owners(const struct plan *plan, int image, struct error *err)
{
	auto_close int workspace = open(plan->root.workspace, O_LIST);

	if (plan->identity.as_root && !owner_can_be_recorded(workspace)) {
		if (mkdirat(workspace, WORKSPACE_OWNERS, 0700) < 0 && errno != EEXIST)
			return fail_errno(err, "write to %s", plan->root.workspace);
		owner_table_open(part(plan, WORKSPACE_OWNERS));
	}
	if (plan->identity.as_root && (owner_can_be_recorded(image) || plan->root.owners.count))
		return 0;
	return file_write(workspace, WORKSPACE_NO_OWNERS, "", 0, 0600) < 0
		       ? fail_errno(err, "write to %s", plan->root.workspace)
		       : 0;
}

/* Without user xattrs, an overlay cannot record that a directory was replaced and not added to. */
bool workspace_suits_overlay(const struct plan *plan)
{
	return !file_exists(AT_FDCWD, part(plan, WORKSPACE_COPIED)) &&
	       setxattr(plan->root.work, "user.berth", "", 0, 0) == 0;
}

int workspace_mount_copy(const struct plan *plan, int image, int skeleton, const char *target,
			 struct error *err)
{
	auto_close int copy = open(plan->root.upper, O_LIST);

	if (!file_exists(AT_FDCWD, part(plan, WORKSPACE_COPIED))) {
		say("overlayfs is refused on this node or in %s, so the whole image is copied "
		    "there first",
		    plan->scratch);
		if (tree_copy(image, ".", copy, ".", plan->identity.as_root ? COPY_OWNERS : 0,
			      err) < 0 ||
		    owner_list_apply(&plan->root.owners, copy, err) < 0)
			return fail_advice(
				err, "set BERTH_SCRATCH to a local disk with room for the image");
		if (file_write(AT_FDCWD, part(plan, WORKSPACE_COPIED), "", 0, 0600) < 0)
			return fail_errno(err, "write to %s", plan->root.workspace);
	}
	if (tree_copy(skeleton, ".", copy, ".", 0, err) < 0)
		return -1;
	return mount(plan->root.upper, target, NULL, MS_BIND, NULL) < 0
		       ? fail_errno(err, "mount the root")
		       : 0;
}
