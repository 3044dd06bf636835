/*
 * Without overlayfs the workspace holds a whole copy of the root, which is compared with the image.
 */
#include "images/build/workspace_layer.h"

#include <limits.h>
#include <string.h>

#include "images/sources/changes.h"
#include "images/sources/inodes.h"
#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/workspace_layout.h"

struct comparison {
	struct entry_sink sink;
	struct entry_sink *next;
	struct layer whole;
	struct file_tree *image;
	int copy;
	double copied_at;
	bool lacks_devices;
};

/* A renamed directory leaves the change times in it alone, so the image must have the file too. */
static bool is_unchanged(const struct comparison *self, const char *path)
{
	struct stat now, before;
	char target[PATH_MAX];

	return fstatat(self->copy, path, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
	       clock_seconds(now.st_ctim) < self->copied_at &&
	       self->image->stat(self->image, path, &before, target) == 0 &&
	       (before.st_mode & S_IFMT) == (now.st_mode & S_IFMT) &&
	       before.st_size == now.st_size && before.st_mtime == now.st_mtime;
}

static int take_if_changed(struct entry_sink *sink, struct layer_entry *entry,
			   struct stream *contents, struct error *err)
{
	const struct comparison *self = (const struct comparison *)sink;

	return is_unchanged(self, entry->path) ? 0
					       : self->next->take(self->next, entry, contents, err);
}

static int emit_deletions(struct comparison *self, char *path, unsigned depth, struct error *err)
{
	char *end = strchr(path, 0), target[PATH_MAX];
	struct layer_entry whiteout = { path, .attributes.kind = ENTRY_WHITEOUT };
	struct words names = { 0 };
	struct stat now, before;

	self->image->list(self->image, path, &names);
	list_each (name, &names) {
		if (path_step_down(path, end, *name, depth, err) < 0)
			return -1;
		if (fstatat(self->copy, path, &now, AT_SYMLINK_NOFOLLOW) == 0) {
			if (S_ISDIR(now.st_mode) && emit_deletions(self, path, depth + 1, err) < 0)
				return -1;
			continue;
		}
		if (errno == ENOENT && self->image->stat(self->image, path, &before, target) == 0 &&
		    !(self->lacks_devices && squashfs_owner(&before).device_type) &&
		    self->next->take(self->next, &whiteout, NULL, err) < 0)
			return -1;
	}
	return 0;
}

static int read_differences(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	struct comparison self = *(const struct comparison *)layer->context;
	char path[PATH_MAX] = "";

	self.next = sink;
	return emit_deletions(&self, path, 0, err) < 0
		       ? -1
		       : self.whole.read(&self.whole, &self.sink, err);
}

int workspace_layer(const char *workspace, struct file_tree *image, struct layer *layer,
		    struct error *err)
{
	struct stat marker;

	if (changes_open(workspace, &(struct source){ 0 }, layer, err) < 0)
		return -1;
	if (stat(path_join(workspace, WORKSPACE_COPIED), &marker) < 0)
		return 0;

	struct comparison *self = allocate_permanent(sizeof *self);

	*self = (struct comparison){ { take_if_changed },
				     NULL,
				     *layer,
				     image,
				     open(path_join(workspace, WORKSPACE_UPPER), O_LIST),
				     clock_seconds(marker.st_mtim),
				     file_exists(AT_FDCWD,
						 path_join(workspace, WORKSPACE_NO_OWNERS)) };
	*layer = (struct layer){ layer->id, 0, read_differences, self };
	return self->copy < 0 ? fail_errno(err, "read %s", workspace) : 0;
}
