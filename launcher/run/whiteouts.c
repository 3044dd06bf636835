#include "launcher/run/whiteouts.h"

#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/workspace_layout.h"
#include "runtime/root/image_preview.h"

struct removals {
	const struct plan *plan;
	struct image_preview preview;
	int image; /* opened at the first removal */
	FILE *list;
};

static int note_removal(const struct visit *visit, void *context)
{
	struct removals *self = context;
	struct error ignored;
	struct stat status;

	if (!S_ISCHR(visit->status.st_mode))
		return WALK_ON;
	if (self->image < 0 && (image_preview_open(self->plan, &self->preview, &ignored) < 0 ||
				(self->image = open(self->preview.path, O_PATH | O_CLOEXEC)) < 0))
		return -1;

	auto_close int parent = root_open(self->image, path_parent(visit->path), O_PATH);

	if ((parent < 0 || fstatat(parent, visit->name, &status, AT_SYMLINK_NOFOLLOW) < 0) &&
	    (errno == ENOENT || errno == ENOTDIR))
		fwrite(visit->path + 1, strlen(visit->path), 1, self->list);
	return WALK_ON;
}

void whiteouts_note_needless(const struct plan *plan, const char *workspace)
{
	const char *partial = path_join(workspace, "partial");
	auto_fclose FILE *list = plan->root.overlays.count == 1 ? fopen(partial, "we") : NULL;
	auto_close int upper = open(path_join(workspace, WORKSPACE_UPPER), O_LIST);
	struct removals self = { plan, .image = -1, .list = list };

	if (list && tree_walk_ignoring_modes(upper, note_removal, &self) == 0 &&
	    fflush(list) == 0 && !ferror(list))
		rename(partial, path_join(workspace, WORKSPACE_NOT_IN_IMAGE));
	close_fd(&self.image);
	if (self.preview.path)
		image_preview_close(&self.preview);
}
