#include "launcher/code/snapshot.h"

#include <sys/file.h>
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
#define BASELINE "baseline"
/* A task on a node that has died can hold the lock until NFS notices. */
#define LOCK_SECONDS_MAX 600

enum { SNAPSHOT_VERSION = 1 };

struct snapshot {
	struct untracked_sync sync;
	uint64_t endings;
	int lock;
};

static void close_snapshot(struct snapshot *self)
{
	close_fd(&self->lock);
}

static int open_snapshot(const char *snapshot, struct snapshot *self, struct error *err)
{
	const char *path = path_join(snapshot, DESCRIPTION);
	double deadline = clock_now() + LOCK_SECONDS_MAX;
	struct stat status;
	struct bytes text;

	self->lock = open(path, O_RDWR | O_CLOEXEC);
	while (self->lock >= 0 && flock(self->lock, LOCK_EX | LOCK_NB) < 0 &&
	       errno == EWOULDBLOCK) {
		if (clock_now() > deadline)
			return fail(err,
				    "another task has held %s for %d seconds; submit the job again",
				    snapshot, LOCK_SECONDS_MAX);
		clock_sleep(0.05);
	}
	if (self->lock < 0 || read_to_end(self->lock, DESCRIPTION_MAX, &text) < 0 ||
	    fstat(self->lock, &status) < 0) {
		error_set_errno(err, "the snapshot of the job's code, %s", snapshot);
		return fail_advice(err, "submit the job again");
	}

	const json_t *description = json_parse(&text, err);

	if (json_count_at(description, "version") != SNAPSHOT_VERSION)
		return fail(err, "%s is damaged, or from a newer berth; submit the job again",
			    path);
	self->sync = (struct untracked_sync){ path_parent(path_parent(snapshot)),
					      path_join(snapshot, SNAPSHOT_CODE),
					      path_join(snapshot, BASELINE),
					      path_name(snapshot),
					      json_exact_words_at(description, "frozen"),
					      clock_seconds(status.st_mtim) };
	self->endings = json_count_at(description, "endings");
	words_sort(&self->sync.frozen);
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

/*
 * What git tracks now and the snapshot lacks is newer code, and is frozen as absent. A file that is
 * older than the job was there untracked, so it is copied.
 */
static int freeze_newer(const struct snapshot_request *request, const char *code,
			struct words *hidden)
{
	list_each (file, &request->present->files) {
		const char *live = path_join(request->workdir, *file),
			   *copy = path_join(code, *file);
		struct stat status;

		/* A submodule is not restored, so the job sees the working directory's. */
		if (lstat(copy, &status) == 0 || git_is_in_submodule(request->workdir, *file) ||
		    lstat(live, &status) < 0 || S_ISDIR(status.st_mode))
			continue;

		auto_close int parent = open_parent(code, *file);

		if (parent < 0 || clock_seconds(status.st_ctim) >= request->source.time)
			list_add(hidden, *file);
		else if (copy_entry(live, copy) < 0)
			return -1;
	}
	if (hidden->count && request->source.commit)
		say("the job does not see these tracked files, which are newer than it: %s",
		    text_some_of(hidden));
	return 0;
}

static int describe(const struct snapshot_request *request, const char *snapshot)
{
	const char *code = path_join(snapshot, SNAPSHOT_CODE);
	json_t *description = json_permanent(json_pack("{si sI}", "version", SNAPSHOT_VERSION,
						       "endings", (json_int_t)request->endings));
	struct words frozen = { 0 };

	if (freeze_newer(request, code, &frozen) < 0 ||
	    tree_walk(AT_FDCWD, code, note_file, &frozen) < 0)
		return -1;
	json_set_exact_words(description, "frozen", &frozen);

	const char *text = json_format(description);

	return file_write(AT_FDCWD, path_join(snapshot, DESCRIPTION), text, strlen(text), 0666);
}

static int check_hard_links(const char *snapshot, struct error *err)
{
	const char *trial = path_join(snapshot, "link");

	if (link(path_join(snapshot, DESCRIPTION), trial) == 0)
		return unlink(trial), 0;
	error_set_errno(err, "make a hard link in %s", snapshot);
	return fail_advice(err, "move the project to a file system that has them");
}

const char *snapshot_create(const struct snapshot_request *request, struct error *err)
{
	const char *all = path_join(request->workdir, SNAPSHOTS);
	const char *snapshot = path_join(all, request->key),
		   *code = path_join(snapshot, SNAPSHOT_CODE);

	if (make_directories(AT_FDCWD, code, 0777) < 0 ||
	    mkdir(path_join(snapshot, ENDED), 0777) < 0 ||
	    mkdir(path_join(snapshot, BASELINE), 0777) < 0 ||
	    file_write(AT_FDCWD, path_join(all, ".gitignore"), "*\n", 2, 0666) < 0) {
		error_set_errno(err, "make %s", code);
	} else if (fill(request, code, err) == 0) {
		if (add_script(request->script, code) < 0 || describe(request, snapshot) < 0)
			error_set_errno(err, "write in %s", snapshot);
		else if (check_hard_links(snapshot, err) == 0)
			return snapshot;
	}
	snapshot_remove(snapshot);
	error_prepend(err, "make a snapshot of the code");
	return NULL;
}

static int synchronise(const char *snapshot, struct snapshot *self, struct untracked_result *result,
		       struct error *err)
{
	if (open_snapshot(snapshot, self, err) < 0)
		return -1;
	if (untracked_sync(&self->sync, result, err) < 0)
		return fail_advice(err, "take what the job wrote from %s", self->sync.copy);
	if (result->set_aside.count)
		say_error("the job and something else wrote files of the same names, so the job's "
			  "are "
			  "%s; write such files to a directory that exists before the job",
			  text_some_of(&result->set_aside));
	if (result->spared.count)
		say_error("the job removed %s from its snapshot, and yours stay; remove them "
			  "yourself",
			  text_some_of(&result->spared));
	return 0;
}

int snapshot_refresh(const char *snapshot, struct words *directories, struct error *err)
{
	scoped(close_snapshot) struct snapshot self = { .lock = -1 };
	struct untracked_result result;

	if (synchronise(snapshot, &self, &result, err) < 0)
		return -1;
	*directories = result.directories;
	return 0;
}

int snapshot_finish_task(const char *snapshot, const char *task, struct error *err)
{
	scoped(close_snapshot) struct snapshot self = { .lock = -1 };
	const char *ended = path_join(snapshot, ENDED);
	struct untracked_result result;
	struct words tasks;

	if (synchronise(snapshot, &self, &result, err) < 0)
		return -1;
	if (result.changed.count) {
		say_error("the job wrote to files that git tracks, which leaves your own as they "
			  "are; its versions of %s are in %s",
			  text_some_of(&result.changed), self.sync.copy);
		return 0;
	}
	if (task && file_write(AT_FDCWD, path_join(ended, task), "", 0, 0666) == 0 &&
	    directory_names(AT_FDCWD, ended, &tasks) == 0 && tasks.count >= self.endings) {
		/* NFS would keep an open file's directory from being removed. */
		close_snapshot(&self);
		snapshot_remove(snapshot);
	}
	return 0;
}

const char *snapshot_live_path(const char *path)
{
	const char *mark = strstr(path, "/" SNAPSHOTS "/");
	const char *rest = mark ? strchr(mark + strlen("/" SNAPSHOTS "/"), '/') : NULL;
	const char *below = rest ? path_below(rest, "/" SNAPSHOT_CODE) : NULL;

	return below ? path_normal(text_span(path, (size_t)(mark - path)), below) : path;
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
