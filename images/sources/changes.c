#include "images/sources/changes.h"

#include <limits.h>
#include <sys/xattr.h>

#include "images/io/progress.h"
#include "images/layers/merge.h"
#include "images/sources/inodes.h"
#include "images/sources/unchanged.h"
#include "runtime/base/clock.h"
#include "runtime/base/owner_table.h"
#include "runtime/base/path.h"
#include "runtime/base/sandbox_owners.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/workspace_layout.h"

struct changes {
	const char *upper, *owner_table;
	bool is_copy;
	double copied_at;
	bool lacks_owners;  /* see WORKSPACE_NO_OWNERS */
	struct layers base; /* whole, also where the copy takes its place */
	struct words injected, unchanged;
};

/* Returns the path's INJECTED_* letter, or 0 if berth did not inject it. */
static int injected_as(const struct changes *self, const char *path)
{
	list_each (line, &self->injected)
		if (equal(*line + 1, path))
			return **line;
	return 0;
}

static bool leads_to_injected(const struct changes *self, const char *path)
{
	list_each (line, &self->injected)
		if (path_below(*line + 1, path))
			return true;
	return false;
}

struct walk {
	const struct changes *changes;
	struct entry_sink *sink;
	struct hard_links links;
	const struct merge *base; /* or NULL, if the changes are merged with the whole base */
	size_t entries;
	char path[PATH_MAX];
};

/* A link also counts as injected if it points to a driver's library, as ldconfig's links do. */
static bool is_injected(const struct walk *walk, const struct layer_entry *entry)
{
	int kind = injected_as(walk->changes, walk->path);

	if (entry->attributes.kind != ENTRY_SYMLINK) {
		if (kind == INJECTED_FILE && !walk->changes->is_copy &&
		    entry->attributes.kind == ENTRY_FILE)
			say_error("the change to /%s is not saved, as that file was berth's%s",
				  walk->path,
				  ends_with(walk->path, "passwd") ? "; use --root to change it"
								  : "");
		return kind;
	}
	return kind == INJECTED_LINK ||
	       (strstr(entry->target, ".so") &&
		injected_as(walk->changes,
			    path_normal(path_parent(format("/%s", walk->path)), entry->target) +
				    1));
}

static int emit(struct walk *walk, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	walk->entries++;
	return walk->sink->take(walk->sink, entry, contents, err);
}

static int emit_entry(void *context, int directory, const char *name, unsigned depth,
		      struct error *err);

static bool is_opaque(int directory)
{
	char opaque = 0;

	return fgetxattr(directory, "user.overlay.opaque", &opaque, 1) == 1 && opaque == 'y';
}

/* Returns whether the file may have come from the image without its owner. */
static bool may_have_lost_owner(const struct changes *self, const struct stat *status,
				bool has_owner, int fd)
{
	/* A link has no attribute to be copied, and only seems to have its directory's owner. */
	if (!owner_is_in_own_attribute(status->st_mode) &&
	    clock_seconds(status->st_ctim) <= self->copied_at)
		return true;
	/* The directories above the mount points may be on a tmpfs without attributes. */
	return !has_owner && (S_ISDIR(status->st_mode) ? !is_opaque(fd) : self->lacks_owners);
}

static void add_owner(const struct walk *walk, struct layer_entry *entry, int directory,
		      const char *name, const struct stat *status, int fd)
{
	struct owner owner;
	bool has_owner = owner_read(directory, name, status, &owner);

	if (may_have_lost_owner(walk->changes, status, has_owner, fd)) {
		const struct node *below = walk->base ? merge_find(walk->base, walk->path) : NULL;

		if (below && below->attributes.kind == entry->attributes.kind)
			owner = (struct owner){ .uid = below->attributes.uid,
						.gid = below->attributes.gid };
		else if (!has_owner)
			owner.uid = OWNER_AS_BELOW;
	}
	entry_set_owner(entry, owner);
}

/* A directory that berth has made is kept only if the job changed it, or put something in it. */
static int emit_directory(struct walk *walk, struct layer_entry *entry, int fd, bool is_unchanged,
			  unsigned depth, struct error *err)
{
	bool is_for_mounts = entry->changed->is_stand_in;
	size_t length = strlen(walk->path), before = walk->entries;

	if (!is_for_mounts && !is_unchanged && emit(walk, entry, NULL, err) < 0)
		return -1;
	if (is_opaque(fd) &&
	    emit(walk, &(struct layer_entry){ walk->path, .attributes.kind = ENTRY_OPAQUE }, NULL,
		 err) < 0)
		return -1;
	if (inodes_walk(fd, walk->path, depth + 1, emit_entry, walk, err) < 0)
		return -1;
	walk->path[length] = 0;
	if (is_unchanged)
		return walk->entries == before ? 0 : emit(walk, entry, NULL, err);
	if (!is_for_mounts ||
	    (entry->attributes.mode == PLACEHOLDER_MODE && walk->entries == before))
		return 0;
	entry->attributes.mode |= S_IWUSR;
	return emit(walk, entry, NULL, err);
}

static int emit_entry(void *context, int directory, const char *name, unsigned depth,
		      struct error *err)
{
	struct walk *walk = context;
	struct stat status;

	/* A copy of a sandbox has these files too. */
	if (walk->changes->is_copy && after(walk->path, SANDBOX_OWNER_LIST))
		return 0;
	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "read /%s", walk->path);
	if (after(name, UNFINISHED_MOVE))
		return 0;

	struct layer_entry entry = entry_from_status(NULL, walk->path, &status);

	if (S_ISLNK(status.st_mode) && !(entry.target = path_link(directory, name)))
		return fail_errno(err, "read /%s", walk->path);

	bool is_unchanged =
		unchanged_includes(&walk->changes->unchanged, walk->path, directory, name, &status);

	if (!S_ISDIR(status.st_mode) && (is_unchanged || is_injected(walk, &entry)))
		return 0;
	if (entry.attributes.kind == ENTRY_DEVICE) /* an overlay whiteout, or a socket */
		entry.attributes.kind = ENTRY_WHITEOUT;
	if (S_ISREG(status.st_mode))
		entry = entry_from_status(&walk->links, walk->path, &status);
	else if ((S_ISLNK(status.st_mode) || S_ISFIFO(status.st_mode)) && status.st_nlink > 1)
		entry.same_as = hard_links_earlier_name(&walk->links, walk->path, &status);
	if (!S_ISDIR(status.st_mode) && entry.attributes.kind != ENTRY_FILE) {
		if (entry.attributes.kind != ENTRY_HARD_LINK)
			add_owner(walk, &entry, directory, name, &status, -1);
		return emit(walk, &entry, NULL, err);
	}

	auto_close int fd = inode_open_ignoring_mode(directory, name, &status);

	entry.changed =
		&(struct changed_file){ fd, S_ISDIR(status.st_mode) &&
						    leads_to_injected(walk->changes, walk->path) };
	if (fd >= 0)
		add_owner(walk, &entry, directory, name, &status, fd);

	auto_stream struct stream *contents =
		fd >= 0 && entry.attributes.kind == ENTRY_FILE
			? stream_with_progress(stream_from_contents(fd, &status))
			: NULL;
	int result = fd < 0 ? fail_errno(err, "read /%s", walk->path)
		     : S_ISDIR(status.st_mode)
			     ? emit_directory(walk, &entry, fd, is_unchanged, depth, err)
			     : emit(walk, &entry, contents, err);

	inode_restore_mode(fd, &status);
	return result;
}

/* Only the entries are read, and no file's contents. */
static int merge_base(const struct changes *self, struct merge *merge, struct error *err)
{
	for (merge_start(merge); merge->layer < self->base.count; merge->layer++) {
		const struct layer *layer = &self->base.items[merge->layer];

		if (layer->read(layer, &merge->sink, err) < 0)
			return -1;
	}
	return 0;
}

static int read_changes(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	struct walk walk = { .changes = layer->context, .sink = sink };
	auto_close int upper = open(walk.changes->upper, O_LIST);
	struct merge base;

	if (walk.changes->is_copy && walk.changes->base.count) {
		if (merge_base(walk.changes, &base, err) < 0)
			return -1;
		walk.base = &base;
	}
	owner_table_open(walk.changes->owner_table);

	int result = inodes_walk(upper, walk.path, 0, emit_entry, &walk, err);

	owner_table_close();
	hard_links_free(&walk.links);
	return result;
}

/* Filters a base layer down to the paths that berth has covered or mounted on. */
struct remainder {
	struct entry_sink sink;
	struct entry_sink *next;
	const struct changes *changes;
	struct layer whole;
};

static int take_remainder(struct entry_sink *sink, struct layer_entry *entry,
			  struct stream *contents, struct error *err)
{
	const struct remainder *self = (const struct remainder *)sink;

	if (entry->attributes.kind == ENTRY_HARD_LINK ||
	    !leads_to_injected(self->changes, entry->path))
		return 0;
	return self->next->take(self->next, entry, contents, err);
}

static int read_remainder(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	struct remainder self = *(const struct remainder *)layer->context;

	self.next = sink;
	return self.whole.read(&self.whole, &self.sink, err);
}

int changes_open(const char *workspace, struct source *base, struct layer *layer, struct error *err)
{
	struct changes *self = allocate_permanent(sizeof *self);
	struct bytes list = { 0 };
	struct stat marker;

	self->upper = path_join(workspace, WORKSPACE_UPPER);
	self->owner_table = path_join(workspace, WORKSPACE_OWNERS);
	self->is_copy = stat(path_join(workspace, WORKSPACE_COPIED), &marker) == 0;
	self->copied_at = self->is_copy ? clock_seconds(marker.st_mtim) : 0;
	self->lacks_owners = file_exists(AT_FDCWD, path_join(workspace, WORKSPACE_NO_OWNERS));
	if (file_read(AT_FDCWD, path_join(workspace, WORKSPACE_INJECTED), 64 * MIB, &list) < 0 &&
	    errno != ENOENT)
		return fail_errno(err, "read %s/" WORKSPACE_INJECTED, workspace);
	if (unchanged_read(workspace, &self->unchanged) < 0)
		return fail_errno(err, "read %s/" WORKSPACE_UNCHANGED, workspace);

	const struct words strings = bytes_strings(&list);

	list_each (string, &strings)
		if (**string && !words_contain(&self->injected, *string))
			list_add(&self->injected, *string);
	list_each (lower, &base->layers) {
		struct remainder *remainder = allocate_permanent(sizeof *remainder);

		list_add(&self->base, *lower);
		*remainder = (struct remainder){ { take_remainder }, NULL, self, *lower };
		if (self->is_copy)
			*lower = (struct layer){ lower->id, 0, read_remainder, remainder };
	}
	*layer = (struct layer){ "changes", 0, read_changes, self };
	return 0;
}
