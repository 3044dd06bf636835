
#include "images/datasets/scan_directory.h"

#include <limits.h>

#include "images/io/progress.h"
#include "images/sources/inodes.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

struct source_file {
	struct stream stream;
	int top;
	struct stat listed;
	struct stream *inner; /* NULL unless the file is open */
	int fd;
	bool ended;
	char path[];
};

static void close_inner(struct source_file *self)
{
	release_stream(&self->inner);
	self->inner = NULL;
	close_fd(&self->fd);
}

static bool is_as_listed(const struct source_file *self)
{
	struct stat now;

	return fstat(self->fd, &now) == 0 && now.st_ino == self->listed.st_ino &&
	       now.st_size == self->listed.st_size &&
	       memcmp(&now.st_mtim, &self->listed.st_mtim, sizeof now.st_mtim) == 0;
}

/* The file is closed at its end, because a batch has more files than a process has descriptors. */
static int read_source(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct source_file *self = (struct source_file *)stream;

	*chunk = (struct chunk){ 0 };
	if (self->ended)
		return 0;
	if (!self->inner) {
		self->fd = openat(self->top, self->path,
				  O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		if (self->fd < 0)
			return fail_errno(err, "read %s", self->path);
		self->inner = stream_with_progress(
			stream_from_file(self->fd, 0, (uint64_t)self->listed.st_size));
	}

	int result = self->inner->read(self->inner, chunk, err);

	if (result == 0 && chunk->size)
		return 0;
	if (!is_as_listed(self))
		result =
			fail(err, "%s changed while it was read; wait until the source is complete",
			     self->path);
	else if (result < 0)
		error_prepend(err, "%s", self->path);
	close_inner(self);
	self->ended = true;
	return result;
}

static void close_source(struct stream *stream)
{
	close_inner((struct source_file *)stream);
	free(stream);
}

struct walk {
	struct batch batch;
	int top;
	char path[PATH_MAX], target[PATH_MAX];
};

static struct stream *source_file(const struct walk *walk, const struct stat *status)
{
	struct source_file *self = allocate(sizeof *self + strlen(walk->path) + 1);

	*self = (struct source_file){ { read_source, close_source }, walk->top, *status, .fd = -1 };
	stpcpy(self->path, walk->path);
	return &self->stream;
}

static int walk_directory(struct walk *walk, int directory, unsigned depth, struct error *err);

static int emit_entry(struct walk *walk, int directory, const char *name, unsigned depth,
		      struct error *err)
{
	struct stat status;

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "read %s", walk->path);

	struct item item = { entry_from_status(NULL, walk->path, &status),
			     .stamp = stamp_of(&status) };

	if (S_ISLNK(status.st_mode)) {
		ssize_t length = readlinkat(directory, name, walk->target, sizeof walk->target - 1);

		if (length < 0)
			return fail_errno(err, "read %s", walk->path);
		walk->target[length] = 0;
		item.entry.target = walk->target;
	}
	item.contents = S_ISREG(status.st_mode) ? source_file(walk, &status) : NULL;
	if (batch_add(&walk->batch, item, err) < 0)
		return -1;
	if (!S_ISDIR(status.st_mode))
		return 0;

	auto_close int inner = openat(directory, name, O_LIST | O_NOFOLLOW);
	const struct item_handlers *handlers = walk->batch.handlers;

	if (inner >= 0)
		return walk_directory(walk, inner, depth + 1, err);
	return handlers->unlistable ? handlers->unlistable(handlers->context, &item, err)
				    : fail_errno(err, "list %s", walk->path);
}

static int is_wanted(const struct dirent *entry)
{
	return !equal(entry->d_name, ".") && !equal(entry->d_name, "..");
}

static int walk_directory(struct walk *walk, int directory, unsigned depth, struct error *err)
{
	auto_free struct dirent **entries = NULL;
	int count = scandirat(directory, ".", &entries, is_wanted, alphasort);
	int result = count < 0 ? fail_errno(err, "list %s", depth ? walk->path : "it") : 0;
	char *end = strchr(walk->path, 0);

	for (int i = 0; i < count; i++) {
		auto_free struct dirent *entry = entries[i];

		if (result == 0 &&
		    (result = path_step_down(walk->path, end, entry->d_name, depth, err)) == 0)
			result = emit_entry(walk, directory, entry->d_name, depth, err);
	}
	return result;
}

int scan_directory(int directory, const struct item_handlers *handlers, struct error *err)
{
	struct walk walk = { .batch.handlers = handlers, .top = directory };
	int result =
		walk_directory(&walk, directory, 0, err) < 0 ? -1 : batch_flush(&walk.batch, err);

	batch_free(&walk.batch);
	return result;
}
