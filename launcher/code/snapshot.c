#include "launcher/code/snapshot.h"

#include <sys/param.h>

#include "runtime/base/clock.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

#define DESCRIPTION "snapshot.json"
#define ENDED "ended"
#define DESCRIPTION_MAX (64 * MIB)
/* Python's bytecode belongs to one version of the code, so neither side gets the other's. */
#define NOT_SHARED SNAPSHOTS " __pycache__ .nfs*"

enum { SNAPSHOT_VERSION = 1 };

struct snapshot {
	const char *code, *workdir;
	struct words frozen; /* sorted; each is in the copy, or is hidden from the job */
	uint64_t endings;
	double made_at; /* by the file server's clock */
};

static int open_snapshot(const char *snapshot, struct snapshot *self, struct error *err)
{
	const char *path = path_join(snapshot, DESCRIPTION);
	struct stat status;
	struct bytes text;

	if (file_read(AT_FDCWD, path, DESCRIPTION_MAX, &text) < 0 || stat(path, &status) < 0) {
		error_set_errno(err, "the snapshot of the job's code, %s", snapshot);
		return fail_advice(err, "submit the job again");
	}

	const json_t *description = json_parse(&text, err);

	if (json_count_at(description, "version") != SNAPSHOT_VERSION)
		return fail(err, "%s is damaged, or from a newer berth; submit the job again",
			    path);
	*self = (struct snapshot){ path_join(snapshot, SNAPSHOT_CODE),
				   path_parent(path_parent(snapshot)),
				   json_exact_words_at(description, "frozen"),
				   json_count_at(description, "endings"),
				   clock_seconds(status.st_mtim) };
	words_sort(&self->frozen);
	return 0;
}

static int copy_entry(const char *from, const char *to)
{
	const char *target = path_link(AT_FDCWD, from);
	auto_close int fd = target ? -1 : open(from, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (target)
		return symlink(target, to);
	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
	/* A submodule that is not checked out is listed as a file. */
	return is_directory(fd, ".") ? 0 : file_copy(fd, AT_FDCWD, to);
}

static int fill(const struct snapshot_request *request, const char *code, struct error *err)
{
	const struct code_source *source = &request->source;
	bool copies = !code_source_is_given(source);

	if (source->commit && git_extract(request->workdir, source->commit, code, err) < 0)
		return -1;
	list_each (patch, &source->patches)
		if (git_apply(code, *patch, err) < 0)
			return -1;
	list_each (file, &request->present->files)
		if (copies &&
		    (make_directories(AT_FDCWD, path_parent(path_join(code, *file)), 0777) < 0 ||
		     copy_entry(path_join(request->workdir, *file), path_join(code, *file)) < 0))
			return fail_errno(err, "copy %s", *file);
	return 0;
}

/* Makes the directories above a relative path. Links, which a job can plant, are not followed. */
static int open_parent(const char *top, const char *path)
{
	struct words parts = text_split(path, '/');
	int directory = open(top, O_PATH | O_CLOEXEC);

	for (size_t i = 0; directory >= 0 && i + 1 < parts.count; i++) {
		auto_close int parent = directory;

		if (equal(parts.items[i], ".."))
			return errno = EINVAL, -1;
		mkdirat(parent, parts.items[i], 0777);
		directory = openat(parent, parts.items[i],
				   O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	return directory;
}

/* A script that git does not track has to lie beside the modules that it imports. */
static int add_script(const struct frozen_script *script, const char *code)
{
	if (!script->text || *script->path == '/')
		return 0;

	auto_close int parent = open_parent(code, script->path);
	auto_close int fd = openat(parent, path_name(script->path), O_FRESH, 0777);

	/* Without the file, the job runs the script from a place of berth's own. */
	return fd < 0 ? 0 : write_all(fd, script->text, strlen(script->text));
}

static int note_file(const struct visit *visit, void *files)
{
	if (!S_ISDIR(visit->status.st_mode))
		list_add((struct words *)files, text_copy(visit->path + 1));
	return WALK_ON;
}

/* What git tracks now and the snapshot lacks is newer code, so it is frozen as absent. */
static int describe(const struct snapshot_request *request, const char *snapshot)
{
	const char *code = path_join(snapshot, SNAPSHOT_CODE);
	json_t *description = json_permanent(json_pack("{si sI}", "version", SNAPSHOT_VERSION,
						       "endings", (json_int_t)request->endings));
	struct words frozen = { 0 };

	if (tree_walk(AT_FDCWD, code, note_file, &frozen) < 0)
		return -1;
	list_each (file, &request->present->files) {
		/* A submodule is not restored, so the job sees the working directory's. */
		bool is_absent = !file_exists(AT_FDCWD, path_join(code, *file)) &&
				 !git_is_in_submodule(request->workdir, *file);
		auto_close int parent = is_absent ? open_parent(code, *file) : -1;

		words_add(&frozen, is_absent ? *file : NULL);
	}
	json_set_exact_words(description, "frozen", &frozen);

	const char *text = json_format(description);

	return file_write(AT_FDCWD, path_join(snapshot, DESCRIPTION), text, strlen(text), 0666);
}

const char *snapshot_create(const struct snapshot_request *request, struct error *err)
{
	const char *all = path_join(request->workdir, SNAPSHOTS);
	const char *snapshot = path_join(all, request->key),
		   *code = path_join(snapshot, SNAPSHOT_CODE);

	if (make_directories(AT_FDCWD, code, 0777) < 0 ||
	    mkdir(path_join(snapshot, ENDED), 0777) < 0 ||
	    file_write(AT_FDCWD, path_join(all, ".gitignore"), "*\n", 2, 0666) < 0) {
		error_set_errno(err, "make %s", code);
	} else if (fill(request, code, err) == 0) {
		if (add_script(request->script, code) < 0 || describe(request, snapshot) < 0)
			error_set_errno(err, "write in %s", snapshot);
		else if (snapshot_refresh(snapshot, err) == 0)
			return snapshot;
	}
	snapshot_remove(snapshot);
	error_prepend(err, "make a snapshot of the code");
	return NULL;
}

static bool is_our_link(int directory, const char *name)
{
	const char *target = path_link(directory, name);

	return target && after(target, SNAPSHOT_LIVE "/");
}

/* below is "" or starts with a slash. */
static int link_entries(const struct snapshot *self, const char *below)
{
	const char *copy = format("%s%s", self->code, below);
	struct words names;

	if (directory_names(AT_FDCWD, format("%s%s", self->workdir, below), &names) < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == EACCES ? 0 : -1;
	list_each (name, &names) {
		const char *path = format("%s/%s", below, *name);

		if (!text_matches(*name, NOT_SHARED) &&
		    !words_contain_sorted(&self->frozen, path + 1) &&
		    symlink(format(SNAPSHOT_LIVE "%s", path), path_join(copy, *name)) < 0 &&
		    errno != EEXIST)
			return -1;
	}
	return 0;
}

static int refresh_entry(const struct visit *visit, void *context)
{
	const struct snapshot *self = context;
	struct stat status;

	if (S_ISDIR(visit->status.st_mode))
		return link_entries(self, visit->path);
	/* A link to a file that is gone would keep the job from making a directory of that name. */
	if (S_ISLNK(visit->status.st_mode) && is_our_link(visit->directory, visit->name) &&
	    lstat(format("%s%s", self->workdir, visit->path), &status) < 0 && errno == ENOENT)
		unlinkat(visit->directory, visit->name, 0);
	return WALK_ON;
}

int snapshot_refresh(const char *snapshot, struct error *err)
{
	struct snapshot self;

	if (open_snapshot(snapshot, &self, err) < 0)
		return -1;
	return link_entries(&self, "") < 0 ||
			       tree_walk_changing(AT_FDCWD, self.code, refresh_entry, &self) < 0
		       ? fail_errno(err, "link the untracked files into %s", self.code)
		       : 0;
}

struct delivery {
	struct snapshot snapshot;
	const char *failed_path;
	struct words changed; /* frozen files that a job has written */
};

static int deliver_file(const struct visit *visit, const char *workdir)
{
	const char *partial = format(".berth-%d-%.6f.partial", getpid(), clock_unix());
	auto_close int parent = open_parent(workdir, visit->path + 1);
	struct stat old;

	if (parent < 0)
		return -1;
	/* A newer file is the user's, or another job's. */
	if (fstatat(parent, visit->name, &old, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(old.st_mode) &&
	    (old.st_ino == visit->status.st_ino ||
	     clock_seconds(old.st_mtim) > clock_seconds(visit->status.st_ctim)))
		return 0;
	/* A hard link leaves the file in place for the tasks that are still running. */
	if (file_link_or_copy(visit->directory, visit->name, parent, partial) < 0)
		return errno == ENOENT ? 0 : -1;

	int result = renameat(parent, partial, parent, visit->name), reason = errno;

	/* If another task has just delivered the same file, the rename leaves both names. */
	unlinkat(parent, partial, 0);
	return errno = reason, result;
}

static int deliver_entry(const struct visit *visit, void *context)
{
	struct delivery *self = context;
	const struct snapshot *snapshot = &self->snapshot;
	mode_t mode = visit->status.st_mode;

	if (text_matches(visit->name, NOT_SHARED))
		return WALK_SKIP;
	if (!S_ISREG(mode) && (!S_ISLNK(mode) || is_our_link(visit->directory, visit->name)))
		return WALK_ON;
	if (words_contain_sorted(&snapshot->frozen, visit->path + 1)) {
		if (clock_seconds(visit->status.st_ctim) > snapshot->made_at)
			list_add(&self->changed, text_copy(visit->path + 1));
		return WALK_ON;
	}
	self->failed_path = text_copy(visit->path + 1);
	return deliver_file(visit, snapshot->workdir);
}

static int deliver(const char *snapshot, struct delivery *self, struct error *err)
{
	*self = (struct delivery){ .failed_path = "the job's files" };
	if (open_snapshot(snapshot, &self->snapshot, err) < 0)
		return -1;
	if (tree_walk_changing(AT_FDCWD, self->snapshot.code, deliver_entry, self) == 0)
		return 0;
	error_set_errno(err, "bring %s to %s", self->failed_path, self->snapshot.workdir);
	return fail_advice(err, "take what the job wrote from %s", self->snapshot.code);
}

int snapshot_finish_task(const char *snapshot, const char *task, struct error *err)
{
	const char *ended = path_join(snapshot, ENDED);
	struct delivery self;
	struct words tasks;

	if (deliver(snapshot, &self, err) < 0)
		return -1;
	if (self.changed.count) {
		say_error("the job wrote to files that git tracks, which leaves your own as they "
			  "are; its versions of %s are in %s",
			  text_some_of(&self.changed), self.snapshot.code);
		return 0;
	}
	if (task && file_write(AT_FDCWD, path_join(ended, task), "", 0, 0666) == 0 &&
	    directory_names(AT_FDCWD, ended, &tasks) == 0 && tasks.count >= self.snapshot.endings)
		snapshot_remove(snapshot);
	return 0;
}

void snapshot_remove(const char *snapshot)
{
	const char *all = path_parent(snapshot);
	struct words left;

	tree_remove(AT_FDCWD, snapshot);
	if (directory_names(AT_FDCWD, all, &left) == 0 && left.count == 1 &&
	    unlink(path_join(all, ".gitignore")) == 0)
		rmdir(all);
}
