#include "images/sources/directory_walk.h"

#include <limits.h>

#include "images/ext3/holes.h"
#include "images/ext3/layout.h"
#include "images/index/output.h"
#include "images/io/progress.h"
#include "images/sources/inodes.h"
#include "runtime/base/owner_table.h"
#include "runtime/base/path.h"
#include "runtime/base/sandbox_list.h"
#include "runtime/base/sandbox_owners.h"
#include "runtime/base/text.h"

struct walk {
	struct entry_sink *sink;
	enum directory_role role;
	const struct ext3 *ext3;   /* or NULL */
	struct words mount_points; /* the entries of a sandbox's list */
	struct owner_list owners;
	struct hard_links links;
	char path[PATH_MAX];
};

static int emit_marker(struct walk *walk, const char *path, enum entry_kind kind, struct error *err)
{
	return walk->sink->take(walk->sink,
				&(struct layer_entry){ path, .attributes.kind = (uint16_t)kind },
				NULL, err);
}

static int emit_whiteout(struct walk *walk, int directory, const char *name, struct error *err)
{
	const char *hidden = layout_hidden_name(name);
	int length = (int)(strlen(walk->path) - strlen(name));
	struct stat status;

	if (!*hidden || fstatat(directory, hidden, &status, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	return emit_marker(walk, format("%.*s%s", length, walk->path, hidden), ENTRY_WHITEOUT, err);
}

/* A job may be running in the sandbox, or may have been killed before berth could clean up. */
static bool is_mount_point(const struct walk *walk, int directory, const char *name,
			   const char *path)
{
	struct words names = { 0 };
	struct stat status;
	bool is_listed = false;

	list_each (entry, &walk->mount_points)
		is_listed |= equal(*entry + 2, path) &&
			     fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
			     sandbox_list_describes(*entry, &status);
	if (!is_listed)
		return false;

	auto_close int inside = openat(directory, name, O_LIST | O_NOFOLLOW);

	if (inside >= 0)
		directory_names(inside, ".", &names);
	list_each (child, &names)
		if (!is_mount_point(walk, inside, *child, path_join(path, *child)))
			return false;
	return true;
}

/* Only a job under --root records owners. */
static void add_owner(const struct walk *walk, struct layer_entry *entry, int directory,
		      const char *name, const struct stat *status)
{
	const struct listed_owner *listed = owner_list_find(&walk->owners, walk->path);
	struct owner owner;

	if (listed)
		owner = listed->owner;
	else if (!owner_read(directory, name, status, &owner) && walk->role != AS_ROOT)
		owner.uid = OWNER_AS_BELOW;
	entry_set_owner(entry, owner);
}

static int emit_entry(void *context, int directory, const char *name, unsigned depth,
		      struct error *err);

static struct stream *contents_of(const struct walk *walk, int fd, const struct stat *status)
{
	return stream_with_progress(walk->ext3 ? ext3_stream_contents(walk->ext3, fd, status)
					       : stream_from_contents(fd, status));
}

static int emit_with_contents(struct walk *walk, struct layer_entry *entry, int fd,
			      const struct stat *status, unsigned depth, struct error *err)
{
	bool is_file = entry->attributes.kind == ENTRY_FILE;
	auto_stream struct stream *contents = is_file ? contents_of(walk, fd, status) : NULL;

	if (walk->sink->take(walk->sink, entry, contents, err) < 0)
		return -1;
	if (entry->attributes.kind != ENTRY_DIRECTORY)
		return 0;
	if (walk->role != AS_ROOT && layout_is_opaque(fd) &&
	    emit_marker(walk, walk->path, ENTRY_OPAQUE, err) < 0)
		return -1;
	return inodes_walk(fd, walk->path, depth + 1, emit_entry, walk, err);
}

static int emit_entry(void *context, int directory, const char *name, unsigned depth,
		      struct error *err)
{
	struct walk *walk = context;
	struct stat status;

	if (walk->ext3 && layout_hidden_name(name))
		return emit_whiteout(walk, directory, name, err);
	/* The SIF that is being written may lie inside the directory. */
	if (after(name, PARTIAL_FILE_PREFIX) || equal(walk->path, SANDBOX_LIST) ||
	    after(walk->path, SANDBOX_OWNER_LIST) ||
	    is_mount_point(walk, directory, name, walk->path))
		return 0;
	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "read %s", walk->path);

	struct layer_entry entry = entry_from_status(&walk->links, walk->path, &status);

	if (S_ISLNK(status.st_mode) && !(entry.target = path_link(directory, name)))
		return fail_errno(err, "read %s", walk->path);
	if (walk->role != AS_ROOT && entry.attributes.kind == ENTRY_DEVICE)
		entry.attributes.kind = ENTRY_WHITEOUT;
	if (entry.attributes.kind == ENTRY_SYMLINK || entry.attributes.kind == ENTRY_FIFO)
		add_owner(walk, &entry, directory, name, &status);
	if (entry.attributes.kind != ENTRY_FILE && !S_ISDIR(status.st_mode))
		return walk->sink->take(walk->sink, &entry, NULL, err);

	auto_close int fd = inode_open_ignoring_mode(directory, name, &status);

	if (fd >= 0)
		add_owner(walk, &entry, directory, name, &status);

	int result = fd < 0 ? fail_errno(err, "read %s", walk->path)
			    : emit_with_contents(walk, &entry, fd, &status, depth, err);

	inode_restore_mode(fd, &status);
	return result;
}

static int walk_directory(int directory, enum directory_role role, const struct ext3 *ext3,
			  struct entry_sink *sink, struct error *err)
{
	auto_close int list =
		openat(directory, SANDBOX_LIST, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct walk walk = { sink, role, ext3, .mount_points = sandbox_list_read(list) };

	if (sandbox_owners_open_table(directory))
		owner_table_preload();
	else if (sandbox_owners_read_list(directory, &walk.owners, err) < 0)
		return -1;

	int result = inodes_walk(directory, walk.path, 0, emit_entry, &walk, err);

	owner_table_close();
	hard_links_free(&walk.links);
	return result;
}

int directory_read(int directory, enum directory_role role, struct entry_sink *sink,
		   struct error *err)
{
	return walk_directory(directory, role, NULL, sink, err);
}

int directory_read_ext3(int upper, const struct ext3 *ext3, struct entry_sink *sink,
			struct error *err)
{
	return walk_directory(upper, AS_OVERLAY, ext3, sink, err);
}
