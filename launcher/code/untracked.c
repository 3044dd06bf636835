#include "launcher/code/untracked.h"

#include "runtime/base/clock.h"
#include "runtime/base/directory.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

/* Python's bytecode belongs to one version of the code, so neither side gets the other's. */
#define NOT_SHARED ".berth-snapshots __pycache__ .nfs* .berth-*.partial"
/* A hard link changes a file's change time, by which berth tells an image from a newer one. */
#define NOT_LINKED "*.sif *.img *.sqsh *.squashfs"

enum { DEPTH_MAX = 200 };
enum side { LIVE, COPY, BASE, SIDES };

struct walk {
	const struct untracked_sync *sync;
	struct untracked_result *result;
	struct words frozen_directories; /* sorted */
	bool removes;			 /* the second pass does what removes a name */
	struct LIST_OF(ino_t) delivered; /* files that the first pass has given a new name */
	const char *failed_path;
};

/* One name on the three sides. The mode is 0 where it is absent. */
struct entry {
	const int *directories;
	const char *name, *path;
	struct stat on[SIDES];
	bool is_pulled; /* the job gets the working directory's entries here one by one */
};

static bool has(const struct entry *entry, enum side side)
{
	return entry->on[side].st_mode;
}

static bool has_directory(const struct entry *entry, enum side side)
{
	return S_ISDIR(entry->on[side].st_mode);
}

static bool are_same(const struct entry *entry, enum side a, enum side b)
{
	return has(entry, a) == has(entry, b) && entry->on[a].st_ino == entry->on[b].st_ino;
}

static bool is_our_link(const struct entry *entry)
{
	const char *target = S_ISLNK(entry->on[COPY].st_mode)
				     ? path_link(entry->directories[COPY], entry->name)
				     : NULL;

	return target && after(target, SNAPSHOT_LIVE "/");
}

static int remove_from(const struct entry *entry, enum side side)
{
	return has(entry, side) && unlinkat(entry->directories[side], entry->name, 0) < 0 &&
			       errno != ENOENT
		       ? -1
		       : 0;
}

/* Makes the name on one side a link to the other side's file, and is never without a file. */
static int link_over(const struct entry *entry, enum side from, enum side to)
{
	const char *partial = format(".berth-%d-%.6f.partial", getpid(), clock_unix());
	int directory = entry->directories[to];

	if (linkat(entry->directories[from], entry->name, directory, partial, 0) < 0)
		return -1;

	int result = renameat(directory, partial, directory, entry->name), reason = errno;

	unlinkat(directory, partial, 0);
	return errno = reason, result;
}

/* The baseline comes last, so that a crash in between is never taken for a job's removal. */
static int pull(const struct entry *entry)
{
	if (!has(entry, LIVE) || has_directory(entry, LIVE))
		return remove_from(entry, BASE) < 0 ? -1 : remove_from(entry, COPY);
	if (!text_matches(entry->name, NOT_LINKED) && link_over(entry, LIVE, COPY) == 0)
		return link_over(entry, COPY, BASE);
	/* The file may be another user's, or a mount. */
	if (remove_from(entry, BASE) < 0 || remove_from(entry, COPY) < 0)
		return -1;
	return symlinkat(format(SNAPSHOT_LIVE "/%s", entry->path), entry->directories[COPY],
			 entry->name);
}

static int set_aside(struct walk *walk, const struct entry *entry)
{
	for (unsigned number = 1;; number++) {
		const char *suffix =
			format(number == 1 ? ".%s" : ".%s-%u", walk->sync->suffix, number);

		if (linkat(entry->directories[COPY], entry->name, entry->directories[LIVE],
			   format("%s%s", entry->name, suffix), 0) == 0) {
			list_add(&walk->result->set_aside, format("%s%s", entry->path, suffix));
			return entry->is_pulled ? pull(entry) : link_over(entry, COPY, BASE);
		}
		if (errno != EEXIST)
			return -1;
	}
}

/*
 * rm -r of a snapshot under its job would look like the job's removal of every file. So a file goes
 * only if the job has moved it, or if it was written while the job ran.
 */
static int follow_removal(struct walk *walk, const struct entry *entry)
{
	const struct stat *file = &entry->on[LIVE];
	bool was_moved = false;

	list_each (inode, &walk->delivered)
		was_moved |= *inode == file->st_ino;
	if (!was_moved && clock_seconds(file->st_mtim) <= walk->sync->frozen_at)
		list_add(&walk->result->spared, entry->path);
	else if (remove_from(entry, LIVE) < 0)
		return -1;
	return remove_from(entry, BASE);
}

static int sync_file(struct walk *walk, const struct entry *entry)
{
	bool job_has_changed = !is_our_link(entry) && !are_same(entry, COPY, BASE),
	     user_has_changed = !are_same(entry, LIVE, BASE);

	if (walk->removes)
		return job_has_changed && !has(entry, COPY) && !user_has_changed
			       ? follow_removal(walk, entry)
			       : 0;
	if (is_our_link(entry))
		return has(entry, LIVE) || !entry->is_pulled ? 0 : remove_from(entry, COPY);
	if (!job_has_changed || !has(entry, COPY))
		return user_has_changed && entry->is_pulled ? pull(entry) : 0;
	list_add(&walk->delivered, entry->on[COPY].st_ino);
	if (are_same(entry, COPY, LIVE))
		return link_over(entry, COPY, BASE);
	if (user_has_changed && has(entry, LIVE))
		return set_aside(walk, entry);
	return link_over(entry, COPY, LIVE) < 0 ? -1 : link_over(entry, COPY, BASE);
}

static int sync_entries(struct walk *walk, const int *directories, const char *path,
			unsigned depth);

/* Links, which a job can plant, are not followed. */
static int descend(struct walk *walk, const struct entry *entry, unsigned depth)
{
	int inner[SIDES] = { -1, -1, -1 }, result = 0;

	for (enum side side = 0; side < SIDES && result == 0; side++) {
		if (!has(entry, side))
			mkdirat(entry->directories[side], entry->name, 0777);
		inner[side] = openat(entry->directories[side], entry->name, O_LIST | O_NOFOLLOW);
		result = inner[side] < 0 ? -1 : 0;
	}
	if (result == 0)
		result = sync_entries(walk, inner, entry->path, depth + 1);
	array_each (fd, inner)
		close_fd(fd);
	return result;
}

static bool is_empty(int directory, const char *name)
{
	auto_closedir DIR *listing = directory_open_nofollow(directory, name);

	return listing && !directory_next(listing);
}

/* A job's own directory is walked. One of the working directory's is mounted on an empty one. */
static int sync_directory(struct walk *walk, struct entry *entry, unsigned depth)
{
	const int *directories = entry->directories;
	bool is_mounted = entry->is_pulled && has_directory(entry, LIVE);

	/* A file has become a directory, on one side or the other. */
	if (has(entry, COPY) && !has_directory(entry, COPY)) {
		if (!is_our_link(entry) && !are_same(entry, COPY, BASE) &&
		    set_aside(walk, entry) < 0)
			return -1;
		if (remove_from(entry, COPY) < 0)
			return -1;
		entry->on[COPY].st_mode = 0;
	}
	if (has(entry, BASE) && !has_directory(entry, BASE)) {
		if (remove_from(entry, BASE) < 0)
			return -1;
		entry->on[BASE].st_mode = 0;
	}
	if (is_mounted && !walk->removes)
		list_add(&walk->result->directories, entry->path);
	if (!has(entry, COPY))
		return is_mounted && ((mkdirat(directories[BASE], entry->name, 0777) < 0 &&
				       errno != EEXIST) ||
				      mkdirat(directories[COPY], entry->name, 0777) < 0)
			       ? -1
			       : 0;
	if (!has(entry, BASE) || !is_empty(directories[COPY], entry->name))
		return descend(walk, entry, depth);
	/* It is only a mount point, which must not bring back a directory that the user removed. */
	if (!has_directory(entry, LIVE) &&
	    unlinkat(directories[COPY], entry->name, AT_REMOVEDIR) == 0)
		unlinkat(directories[BASE], entry->name, AT_REMOVEDIR);
	return 0;
}

/* If the user has removed the directory, it is made again only for a file of the job's. */
static int sync_frozen_directory(struct walk *walk, const struct entry *entry, unsigned depth)
{
	int result = descend(walk, entry, depth);

	if (!has(entry, LIVE))
		unlinkat(entry->directories[LIVE], entry->name, AT_REMOVEDIR);
	return result < 0 && errno == ENOTDIR && !has_directory(entry, LIVE) &&
			       equal(walk->failed_path, entry->path)
		       ? 0
		       : result;
}

static int sync_entry(struct walk *walk, struct entry *entry, unsigned depth)
{
	if (words_contain_sorted(&walk->sync->frozen, entry->path)) {
		if (!walk->removes &&
		    fstatat(entry->directories[COPY], entry->name, entry->on,
			    AT_SYMLINK_NOFOLLOW) == 0 &&
		    clock_seconds(entry->on->st_ctim) > walk->sync->frozen_at)
			list_add(&walk->result->changed, entry->path);
		return 0;
	}
	walk->failed_path = entry->path;
	for (enum side side = 0; side < SIDES; side++)
		if (fstatat(entry->directories[side], entry->name, &entry->on[side],
			    AT_SYMLINK_NOFOLLOW) < 0) {
			if (errno != ENOENT)
				return -1;
			entry->on[side] = (struct stat){ 0 };
		}
	if (words_contain_sorted(&walk->frozen_directories, entry->path))
		return has_directory(entry, COPY) ? sync_frozen_directory(walk, entry, depth) : 0;
	if (has_directory(entry, COPY) || has_directory(entry, LIVE))
		return sync_directory(walk, entry, depth);
	if (has_directory(entry, BASE)) {
		tree_remove(entry->directories[BASE], entry->name);
		entry->on[BASE] = (struct stat){ 0 };
	}
	/* A running task may remove a file at any moment. */
	return sync_file(walk, entry) < 0 && errno != ENOENT ? -1 : 0;
}

/* Listing each side also makes NFS forget what it has cached of the names there. */
static int sync_entries(struct walk *walk, const int *directories, const char *path, unsigned depth)
{
	bool is_pulled = !*path || words_contain_sorted(&walk->frozen_directories, path);
	struct words names = { 0 }, found;

	if (depth > DEPTH_MAX)
		return errno = ENAMETOOLONG, -1;
	for (enum side side = 0; side < SIDES; side++) {
		if (directory_names(directories[side], ".", &found) < 0)
			return -1;
		if (side != LIVE || is_pulled)
			words_append(&names, &found);
	}
	words_sort(&names);
	list_each (name, &names) {
		struct entry entry = { directories, *name, *path ? path_join(path, *name) : *name,
				       .is_pulled = is_pulled };

		if ((name == names.items || !equal(*name, name[-1])) &&
		    !text_matches(*name, NOT_SHARED) && sync_entry(walk, &entry, depth) < 0)
			return -1;
	}
	return 0;
}

static struct words directories_above(const struct words *files)
{
	struct words directories = { 0 };

	list_each (file, files)
		for (const char *slash = *file; (slash = strchr(slash + 1, '/'));)
			if (file == files->items ||
			    strncmp(*file, file[-1], (size_t)(slash - *file) + 1) != 0)
				list_add(&directories, text_span(*file, (size_t)(slash - *file)));
	words_sort(&directories);
	return directories;
}

int untracked_sync(const struct untracked_sync *sync, struct untracked_result *result,
		   struct error *err)
{
	auto_close int live = open(sync->workdir, O_LIST);
	auto_close int copy = open(sync->copy, O_LIST);
	auto_close int base = open(sync->baseline, O_LIST);
	struct walk walk = { sync, result, directories_above(&sync->frozen),
			     .failed_path = "the untracked files" };

	*result = (struct untracked_result){ 0 };
	/* A file that was moved gets its new name before it loses its old one. */
	for (int pass = 0; pass < 2; pass++, walk.removes = true)
		if (live < 0 || copy < 0 || base < 0 ||
		    sync_entries(&walk, (int[]){ live, copy, base }, "", 0) < 0)
			return fail_errno(err, "link %s between %s and its snapshot",
					  walk.failed_path, sync->workdir);
	return 0;
}
