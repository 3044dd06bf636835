#include "images/overlay/baseline.h"

#include <stdio.h>

#include "images/ext3/fuse2fs.h"
#include "images/ext3/layout.h"
#include "images/sources/changes.h"
#include "runtime/base/json.h"
#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/base/workspace_layout.h"

/* The file is a list of strings that end in NUL: these fields, and then pairs of path and state. */
#define BASELINE "overlay-baseline"
#define VERSION "berth overlay baseline 1"
enum { AT_VERSION, AT_UUID, AT_FILE, AT_SUPERBLOCK, AT_EXTENT, FIELDS };

#define COMPLETE "complete"
#define DIRECTORY "directory "
#define FORCE "add --force to store them all the same"
#define HASH_START 0xcbf29ce484222325U
enum { UUID_OFFSET = 104, UUID_SIZE = 16, PATHS_NAMED_MAX = 8 };

/* This is FNV-1a. It has to notice a change, and not to resist a forgery. */
static uint64_t hash_more(uint64_t hash, const unsigned char *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ data[i]) * 0x100000001b3U;
	return hash;
}

static const char *superblock_hash(const struct ext3 *ext3, size_t offset, size_t size)
{
	return format("%016jx", (uintmax_t)hash_more(HASH_START, ext3->superblock + offset, size));
}

/* Times can be set at will and inodes are used again, so only the contents show every change. */
static const char *state_of_file(int directory, const char *name, const struct stat *status)
{
	static unsigned char data[128 * KIB];
	auto_close int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	uint64_t hash = HASH_START;
	ssize_t got = -1;

	while (fd >= 0 && (got = read(fd, data, sizeof data)) > 0)
		hash = hash_more(hash, data, (size_t)got);
	return got < 0 ? NULL
		       : format("file %o %016jx%s", status->st_mode, (uintmax_t)hash,
				status->st_nlink > 1 ? format(" %ju", (uintmax_t)status->st_nlink)
						     : "");
}

static const char *state_of(int directory, const char *name, const struct stat *status)
{
	if (S_ISREG(status->st_mode))
		return state_of_file(directory, name, status);
	if (!S_ISLNK(status->st_mode))
		return format("%s%o", S_ISDIR(status->st_mode) ? DIRECTORY : "", status->st_mode);

	const char *target = path_link(directory, name);

	return target ? format("link %s", target) : NULL;
}

struct survey {
	struct entry_sink sink;
	int upper;
	const char *top; /* the path of the tree that is being walked */
	json_t *states;	 /* by path; neither has to be UTF-8 */
	json_t *changes; /* by path: true if the change replaces all that is there */
};

static int note(json_t *states, const char *path, const char *state)
{
	return state ? json_object_set_new_nocheck(states, path, json_string_nocheck(state)) : -1;
}

static int note_below(const struct visit *visit, void *context)
{
	const struct survey *self = context;

	return note(self->states, format("%s%s", self->top, visit->path),
		    state_of(visit->directory, visit->name, &visit->status));
}

/* No link is followed, as the file may be a stranger's. */
static int open_parent(int upper, const char *path)
{
	int parent = fcntl(upper, F_DUPFD_CLOEXEC, 0);

	for (const char *slash; parent >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
		auto_close int above = parent;
		auto_free char *name = strndup(path, (size_t)(slash - path));

		parent = name ? openat(above, name, O_LIST | O_NOFOLLOW) : -1;
	}
	return parent;
}

static int note_path(struct survey *self, const char *path, bool with_contents)
{
	auto_close int parent = open_parent(self->upper, path);
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	struct stat status;

	if (parent < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
		if (errno != ENOENT)
			return -1;
		return file_exists(parent, format(WHITEOUT_PREFIX "%s", name))
			       ? note(self->states, path, "deleted")
			       : 0;
	}
	if (note(self->states, path, state_of(parent, name, &status)) < 0)
		return -1;
	self->top = path;
	return with_contents && S_ISDIR(status.st_mode) ? tree_walk(parent, name, note_below, self)
							: 0;
}

static int take(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	struct survey *self = (struct survey *)sink;
	bool is_directory = entry->attributes.kind == ENTRY_DIRECTORY;

	(void)contents;
	json_object_set_new_nocheck(self->changes, entry->path, json_boolean(!is_directory));
	return self->upper >= 0 && note_path(self, entry->path, !is_directory) < 0
		       ? fail_errno(err, "read /%s in it", entry->path)
		       : 0;
}

static int survey(const struct ext3 *ext3, const char *workspace, struct survey *self,
		  struct error *err)
{
	/* fuse2fs must not share the lock, as it may end a moment after this process. */
	auto_close int unlocked = open(path_of_fd(ext3->fd), O_RDONLY | O_CLOEXEC);
	scoped(fuse2fs_stop) struct fuse2fs mounted = FUSE2FS_NONE;
	auto_close int upper = -1;
	struct ext3 reopened = *ext3;
	struct layer changes;

	if ((reopened.fd = unlocked) < 0)
		return fail_errno(err, "open it");
	if (changes_open(workspace, &(struct source){ 0 }, &changes, err) < 0 ||
	    fuse2fs_mount_read_only(&reopened, &mounted, err) < 0 ||
	    layout_open_upper(mounted.root, &upper, err) < 0)
		return -1;
	*self = (struct survey){ { take },
				 upper,
				 .states = json_permanent(json_object()),
				 .changes = json_permanent(json_object()) };

	enum verbosity before = verbosity;

	/* Otherwise the reader of the changes would say everything once more. */
	verbosity = QUIET;

	int result = changes.read(&changes, &self->sink, err);

	verbosity = before;
	return result;
}

static int store(const struct ext3 *ext3, const char *path, const char *workspace, json_t *states,
		 struct error *err)
{
	const char *file = path_join(workspace, BASELINE), *draft = format("%s.new", file), *name;
	auto_fclose FILE *out = fopen(draft, "we");
	const json_t *state;

	if (!out)
		return fail_errno(err, "write %s", file);
	fprintf(out, VERSION "%c%s%c%s%c%s%c%s%c", 0, superblock_hash(ext3, UUID_OFFSET, UUID_SIZE),
		0, path, 0, superblock_hash(ext3, 0, EXT3_SUPERBLOCK_SIZE), 0,
		states ? COMPLETE : "begun", 0);
	json_object_foreach (states, name, state)
		fprintf(out, "%s%c%s%c", name, 0, json_string_value(state), 0);
	return fflush(out) != 0 || ferror(out) || rename(draft, file) < 0
		       ? fail_errno(err, "write %s", file)
		       : 0;
}

int baseline_begin(const struct ext3 *ext3, const char *path, const char *workspace,
		   struct error *err)
{
	return store(ext3, path, workspace, NULL, err);
}

int baseline_complete(const struct ext3 *ext3, const char *path, const char *workspace,
		      struct error *err)
{
	struct survey found;

	return survey(ext3, workspace, &found, err) < 0
		       ? -1
		       : store(ext3, path, workspace, found.states, err);
}

static bool load(const char *workspace, struct words *fields)
{
	if (file_read_strings(AT_FDCWD, path_join(workspace, BASELINE), fields) < 0)
		return false;
	return fields->count >= FIELDS && (fields->count - FIELDS) % 2 == 0 &&
	       equal(fields->items[AT_VERSION], VERSION);
}

/* The user may have taken the path out of the changes since the baseline was recorded. */
static bool is_touched(const json_t *changes, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
		if (json_is_true(json_object_get(changes, text_span(path, (size_t)(slash - path)))))
			return true;
	return json_object_get(changes, path);
}

/* Both jobs may have made the same directory, and then it gets the files of both. */
static struct words changed_paths(json_t *before, const struct survey *now)
{
	struct words paths = { 0 };
	const json_t *state;
	const char *path;

	json_object_foreach (now->states, path, state) {
		const json_t *old = json_object_get(before, path);

		if (old ? !json_equal(old, state)
			: !after(json_string_value(state), DIRECTORY) ||
				    !json_is_false(json_object_get(now->changes, path)))
			list_add(&paths, format("/%s", path));
	}
	json_object_foreach (before, path, state)
		if (!json_object_get(now->states, path) && is_touched(now->changes, path))
			list_add(&paths, format("/%s", path));
	return paths;
}

static int refuse(struct words paths, bool is_certain, const char *workspace, struct error *err)
{
	size_t more = paths.count > PATHS_NAMED_MAX ? paths.count - PATHS_NAMED_MAX : 0;

	paths.count -= more;
	return fail(
		err,
		"the changes would replace what %s changed in it since their job ran: %.800s%s; "
		"remove those paths from %s to keep the overlay's, or " FORCE,
		is_certain ? "has" : "may have", text_join(&paths, ", "),
		more ? format(" and %zu more", more) : "",
		text_shell_word(path_join(workspace, WORKSPACE_UPPER)));
}

int baseline_check(const struct ext3 *ext3, const char *path, const char *workspace,
		   struct error *err)
{
	json_t *before = json_permanent(json_object());
	struct words fields = { 0 };
	struct survey now;

	if (!load(workspace, &fields))
		return fail(err, "nothing records which overlay the changes were made to; " FORCE);
	if (!equal(fields.items[AT_UUID], superblock_hash(ext3, UUID_OFFSET, UUID_SIZE)))
		return fail(
			err,
			"the changes were made to another overlay, which was then %s; name that "
			"one, or " FORCE,
			fields.items[AT_FILE]);

	bool is_complete = equal(fields.items[AT_EXTENT], COMPLETE);

	/* An attempt that was killed has recorded no paths, but the file may still be as it was. */
	if (!is_complete &&
	    equal(fields.items[AT_SUPERBLOCK], superblock_hash(ext3, 0, EXT3_SUPERBLOCK_SIZE)))
		return baseline_complete(ext3, path, workspace, err);
	for (size_t i = FIELDS; i < fields.count; i += 2)
		note(before, fields.items[i], fields.items[i + 1]);
	if (survey(ext3, workspace, &now, err) < 0)
		return -1;

	struct words paths = changed_paths(before, &now);

	return paths.count ? refuse(paths, is_complete, workspace, err) : 0;
}
