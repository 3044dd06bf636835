#include "launcher/reporting/keep_files.h"

#include <limits.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/hard_links.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

/* A file has this name while it is copied, so that an incomplete copy never looks like a result. */
#define FILE_IN_PROGRESS ".berth-copy-in-progress"

struct gathering {
	const struct keep_request *request;
	int partial;
	bool may_link;
	struct hard_links links;
	struct error *err;
};

static int make_parents(int top, const char *path)
{
	char parent[2 * PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
		if (mkdirat(top, parent, 0777) < 0 && errno != EEXIST)
			return -1;
	}
	return 0;
}

static int place_file(struct gathering *self, const struct visit *visit, const char *earlier,
		      const char *path)
{
	char target[PATH_MAX] = "";

	if (S_ISLNK(visit->status.st_mode))
		return readlinkat(visit->directory, visit->name, target, sizeof target - 1) < 0
			       ? -1
			       : symlinkat(target, self->partial, path);
	if ((earlier && linkat(self->partial, earlier, self->partial, path, 0) == 0) ||
	    (self->may_link && linkat(visit->directory, visit->name, self->partial, path, 0) == 0))
		return 0;

	auto_close int from = openat(visit->directory, visit->name, O_RDONLY | O_CLOEXEC);

	unlinkat(self->partial, FILE_IN_PROGRESS, 0);
	if (from < 0 || file_copy(from, self->partial, FILE_IN_PROGRESS) < 0)
		return -1;
	return renameat(self->partial, FILE_IN_PROGRESS, self->partial, path);
}

/* Requests to a file server are slow, so parents are made only for the first file in them. */
static int gather_file(const struct written_file *file, void *context)
{
	struct gathering *self = context;
	const struct visit *visit = file->visit;
	const char *path = self->request->choose(file, self->request->context);
	char parent[2 * PATH_MAX];

	if (!path)
		return 0;

	const char *earlier = visit->status.st_nlink > 1
				      ? hard_links_earlier_name(&self->links, path, &visit->status)
				      : NULL;

	snprintf(parent, sizeof parent, "./%s", path);
	*strrchr(parent, '/') = 0;
	if ((!is_directory(self->partial, parent) && make_parents(self->partial, path) < 0) ||
	    (S_ISREG(visit->status.st_mode) && !(visit->status.st_mode & S_IRUSR) &&
	     fchmodat(visit->directory, visit->name, visit->status.st_mode | S_IRUSR, 0) < 0) ||
	    place_file(self, visit, earlier, path) < 0)
		return fail_errno(self->err, "copy %s", file->path);
	return 0;
}

static int gather(const struct keep_request *request, int partial, struct error *err)
{
	struct stat ours, scratch;
	struct gathering self = { request, partial, .err = err };

	/* A hard link is free on the same disk, but would not get the group of a project
	 * directory. */
	self.may_link = fstat(partial, &ours) == 0 &&
			fstat(request->from->scratch, &scratch) == 0 &&
			ours.st_dev == scratch.st_dev && ours.st_gid == scratch.st_gid;
	*err->text = 0;

	int result = written_files_walk(request->from, gather_file, &self);

	if (result < 0 && !*err->text)
		error_set_errno(err, "list the files that the job wrote");
	hard_links_free(&self.links);
	return result;
}

struct merging {
	int destination, partial;
	double replace_before;
	/* These are remembered because replacing one link changes the ctime of the others. */
	struct hard_links old_files;
};

static bool may_replace(struct merging *self, const struct stat *ours, const struct stat *present)
{
	bool is_old = clock_seconds(present->st_ctim) < self->replace_before;

	if (S_ISDIR(ours->st_mode) || S_ISDIR(present->st_mode))
		return false;
	if (is_old && present->st_nlink > 1)
		hard_links_earlier_name(&self->old_files, "", present);
	return is_old || hard_links_contain(&self->old_files, present);
}

/* A symlink in the destination is never followed: an earlier job may have left it there. */
static int stop_at_conflict(const struct visit *visit, void *context)
{
	struct merging *self = context;
	struct stat present;

	if (fstatat(self->destination, visit->path + 1, &present, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? WALK_SKIP : -1;
	if (S_ISDIR(visit->status.st_mode) && S_ISDIR(present.st_mode))
		return WALK_ON;
	return may_replace(self, &visit->status, &present) ? WALK_ON : -1;
}

/*
 * Unlike a rename, a link fails if another task has just taken the name. It also leaves the partial
 * directory whole, in case that happens.
 */
static int move_entry(const struct visit *visit, void *context)
{
	struct merging *self = context;
	const char *path = visit->path + 1;
	struct stat present;

	if (S_ISDIR(visit->status.st_mode))
		return mkdirat(self->destination, path, 0777) < 0 && errno != EEXIST
			       ? -1
			       : stop_at_conflict(visit, context);
	if (linkat(visit->directory, visit->name, self->destination, path, 0) == 0)
		return 0;
	if (fstatat(self->destination, path, &present, AT_SYMLINK_NOFOLLOW) == 0 &&
	    !may_replace(self, &visit->status, &present))
		return -1;

	bool has_link =
		linkat(visit->directory, visit->name, self->partial, FILE_IN_PROGRESS, 0) == 0;

	return renameat(has_link ? self->partial : visit->directory,
			has_link ? FILE_IN_PROGRESS : visit->name, self->destination, path);
}

static bool merge_all(const struct keep_request *request, int destination, int partial)
{
	struct merging self = { destination, partial, .replace_before = request->replace_before };
	bool merged = tree_walk(partial, ".", stop_at_conflict, &self) == 0 &&
		      tree_walk(partial, ".", move_entry, &self) == 0;

	hard_links_free(&self.old_files);
	return merged;
}

const char *keep_files(const struct keep_request *request, struct error *err)
{
	const char *name = format("%s.partial", request->own_name);
	auto_close int destination = make_directories(AT_FDCWD, request->destination, 0777) < 0
					     ? -1
					     : open(request->destination, O_PATH | O_CLOEXEC);
	auto_close int partial = destination < 0 || mkdirat(destination, name, 0777) < 0
					 ? -1
					 : openat(destination, name, O_LIST | O_NOFOLLOW);

	if (partial < 0)
		return error_set_errno(err, "make a directory in it"), NULL;
	if (gather(request, partial, err) < 0) {
		tree_remove(destination, name);
		return NULL;
	}
	if (request->merge && merge_all(request, destination, partial)) {
		tree_remove(destination, name);
		return request->destination;
	}
	if (renameat(destination, name, destination, request->own_name) < 0)
		return error_set_errno(err, "rename %s", name), NULL;
	return path_join(request->destination, request->own_name);
}
