#include "images/caching/tree_copy.h"

#include <limits.h>
#include <pthread.h>
#include <sys/param.h>

#include "images/datasets/batch.h"
#include "images/io/advice.h"
#include "images/io/progress.h"
#include "images/io/workers.h"
#include "images/sources/inodes.h"
#include "runtime/base/text.h"

#define BUFFER_BYTES MIB

struct further_name {
	const char *path, *first;
};

struct copier {
	const struct tree_copying *asked;
	pthread_mutex_t lock;
	struct hard_links links;
	struct LIST_OF(struct further_name) further_names;
};

struct paths {
	char from[PATH_MAX], to[PATH_MAX];
};

static int find_paths(const struct copier *self, const char *path, struct paths *paths,
		      struct error *err)
{
	if (snprintf(paths->from, PATH_MAX, "%s%s", self->asked->from, path) >= PATH_MAX ||
	    snprintf(paths->to, PATH_MAX, "%s%s", self->asked->to, path) >= PATH_MAX)
		return fail(err, "%.200s is past the limit of %d bytes", paths->to, PATH_MAX - 1);
	return 0;
}

static int check_status(const struct copier *self, const struct listed_entry *entry,
			const struct stat *status, struct error *err)
{
	mode_t needed = S_ISDIR(status->st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;

	if ((status->st_mode & S_IFMT) != entry->type ||
	    (self->asked->has_stamps && stamp_of(status) != entry->stamp))
		return fail(err, "%s%s changed while it was being copied", self->asked->from,
			    entry->path);
	/* The copy belongs to the user, to whom the owner's permissions would then apply. */
	if ((status->st_mode & needed) != needed)
		return fail(err, "%s%s cannot be read by its own owner", self->asked->from,
			    entry->path);
	return 0;
}

/* The time comes after the contents, so a file that has the original's time is finished. */
static int set_attributes(const char *path, const struct stat *status)
{
	if (utimensat(AT_FDCWD, path, (struct timespec[]){ status->st_atim, status->st_mtim },
		      AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	return S_ISLNK(status->st_mode) ? 0 : chmod(path, status->st_mode & ALLPERMS);
}

static bool is_finished(const char *path, const struct stat *original)
{
	struct stat copy;

	return lstat(path, &copy) == 0 && copy.st_size == original->st_size &&
	       copy.st_mode == original->st_mode &&
	       memcmp(&copy.st_mtim, &original->st_mtim, sizeof copy.st_mtim) == 0;
}

static int copy_contents(const struct paths *paths, int from, uint64_t size, struct error *err)
{
	auto_close int to = open(paths->to, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	/* A copy that was cut off is continued. */
	off_t end = to < 0 ? 0 : lseek(to, 0, SEEK_END);
	uint64_t done = (uint64_t)MAX(end, 0);
	auto_free char *buffer = reallocate(NULL, MIN(size, BUFFER_BYTES));
	uint64_t advised = 0;

	progress_add(done);
	for (uint64_t at = done; to >= 0 && at < size; at += BUFFER_BYTES) {
		size_t part = MIN(size - at, BUFFER_BYTES);

		if (size > BUFFER_BYTES)
			advise_ahead(from, at, size, &advised);
		if (workers_cancelled() || read_all_at(from, buffer, part, at) < 0)
			return fail_errno(err, "read %s", paths->from);
		if (write_all(to, buffer, part) < 0)
			return fail_errno(err, "write %s", paths->to);
		/* A cgroup at its memory limit can reclaim only the pages that have been written
		 * out. */
		if (size > BUFFER_BYTES)
			sync_file_range(to, (off_t)at, (off_t)part, SYNC_FILE_RANGE_WRITE);
		progress_add(part);
	}
	posix_fadvise(from, 0, 0, POSIX_FADV_DONTNEED);
	return to < 0 || close(take_fd(&to)) < 0 ? fail_errno(err, "write %s", paths->to) : 0;
}

static int pass_on(const struct copier *self, const char *path, const struct stat *status,
		   const char *target, const char *file, struct error *err)
{
	struct entry_sink *sink = self->asked->sink;
	struct layer_entry entry = entry_from_status(NULL, path + (*path == '/'), status);
	auto_close int fd = sink && file ? open(file, O_RDONLY | O_NOATIME | O_CLOEXEC) : -1;
	auto_stream struct stream *contents =
		sink && file ? stream_from_file(fd, 0, (uint64_t)status->st_size) : NULL;

	entry.target = target;
	if (S_ISREG(status->st_mode) && !file)
		entry.attributes.kind = ENTRY_HARD_LINK;
	return sink ? sink->take(sink, &entry, contents, err) : 0;
}

/* Returns the name under which the file is copied, if that is another. */
static const char *first_name_of(struct copier *self, const char *path, const struct stat *status)
{
	pthread_mutex_lock(&self->lock);

	const char *first = hard_links_earlier_name(&self->links, path, status);

	if (first)
		list_add(&self->further_names, { path, first });
	pthread_mutex_unlock(&self->lock);
	return first;
}

static int copy_file(struct copier *self, const struct listed_entry *entry,
		     const struct paths *paths, struct error *err)
{
	auto_close int from = open(paths->from, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct stat status, after;

	if (from < 0 || fstat(from, &status) < 0)
		return fail_errno(err, "read %s", paths->from);
	if (check_status(self, entry, &status, err) < 0)
		return -1;

	const char *first = status.st_nlink < 2 ? NULL : first_name_of(self, entry->path, &status);

	if (first)
		return pass_on(self, entry->path, &status, first + 1, NULL, err);
	if (is_finished(paths->to, &status)) {
		progress_add((uint64_t)status.st_size);
	} else {
		if (copy_contents(paths, from, (uint64_t)status.st_size, err) < 0 ||
		    (self->asked->has_stamps && fstat(from, &after) == 0 &&
		     check_status(self, entry, &after, err) < 0))
			return -1;
		if (set_attributes(paths->to, &status) < 0)
			return fail_errno(err, "write %s", paths->to);
	}
	return pass_on(self, entry->path, &status, NULL, paths->to, err);
}

static int copy_link(const struct copier *self, const struct listed_entry *entry,
		     const struct paths *paths, struct error *err)
{
	char target[PATH_MAX] = "";
	struct stat status;

	if (readlink(paths->from, target, sizeof target - 1) < 0 || lstat(paths->from, &status) < 0)
		return fail_errno(err, "read %s", paths->from);
	if (check_status(self, entry, &status, err) < 0)
		return -1;
	if ((symlink(target, paths->to) < 0 && errno != EEXIST) ||
	    set_attributes(paths->to, &status) < 0)
		return fail_errno(err, "write %s", paths->to);
	return pass_on(self, entry->path, &status, target, NULL, err);
}

static int copy_entry(void *context, struct listed_entry *entry, struct error *err)
{
	struct paths paths;

	if (S_ISDIR(entry->type))
		return 0;
	if (find_paths(context, entry->path, &paths, err) < 0)
		return -1;
	progress_add(0);
	return S_ISREG(entry->type)   ? copy_file(context, entry, &paths, err)
	       : S_ISLNK(entry->type) ? copy_link(context, entry, &paths, err)
				      : fail(err, "%s is a device, a socket or a FIFO", paths.from);
}

static int finish_directory(void *context, struct listed_entry *entry, struct error *err)
{
	struct paths paths;
	struct stat status;

	if (!S_ISDIR(entry->type))
		return 0;
	if (find_paths(context, entry->path, &paths, err) < 0)
		return -1;
	if (lstat(paths.from, &status) < 0)
		return fail_errno(err, "examine %s", paths.from);
	if (check_status(context, entry, &status, err) < 0)
		return -1;
	return set_attributes(paths.to, &status) < 0 ? fail_errno(err, "write %s", paths.to) : 0;
}

static int make_directories_writable(const struct copier *self, struct error *err)
{
	struct paths paths;

	list_each (entry, self->asked->listing) {
		if (!S_ISDIR(entry->type))
			continue;
		if (find_paths(self, entry->path, &paths, err) < 0)
			return -1;
		if (mkdir(paths.to, 0700) < 0 && (errno != EEXIST || chmod(paths.to, 0700) < 0))
			return fail_errno(err, "make %s", paths.to);
	}
	return 0;
}

static int link_further_names(const struct copier *self, struct error *err)
{
	struct paths first, further;

	list_each (name, &self->further_names) {
		if (find_paths(self, name->first, &first, err) < 0 ||
		    find_paths(self, name->path, &further, err) < 0)
			return -1;
		if ((unlink(further.to) < 0 && errno != ENOENT) || link(first.to, further.to) < 0)
			return fail_errno(err, "link %s", further.to);
	}
	return 0;
}

int tree_copy_listed(const struct tree_copying *copying, struct error *err)
{
	struct copier self = { copying, .lock = PTHREAD_MUTEX_INITIALIZER };
	bool has_failed = make_directories_writable(&self, err) < 0 ||
			  tree_listing_each(copying->listing, 0, copy_entry, &self, err) < 0 ||
			  link_further_names(&self, err) < 0 ||
			  tree_listing_each(copying->listing, 0, finish_directory, &self, err) < 0;

	hard_links_free(&self.links);
	return has_failed ? -1 : 0;
}
