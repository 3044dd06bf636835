#include "runtime/base/copy.h"

#include <limits.h>

#include "runtime/base/file.h"
#include "runtime/base/hard_links.h"
#include "runtime/base/owner.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

struct closed_directory {
	const char *path;
	mode_t mode;
};

struct copying {
	int from_directory, to_directory, flags;
	char from[PATH_MAX], to[PATH_MAX];
	struct stat top; /* the top of the copy, which must not be copied into itself */
	struct hard_links links;
	/* They get their modes last, as a later hard link may lead into them. */
	struct LIST_OF(struct closed_directory) closed;
	struct copy_filter filter; /* without a function, everything is copied */
};

static int copy_owner(const struct copying *self, const struct stat *status)
{
	struct owner owner;

	if (!(self->flags & COPY_OWNERS))
		return 0;
	if ((owner_read(self->from_directory, self->from, status, &owner) &&
	     owner_write(self->to_directory, self->to, status->st_mode, &owner) < 0) ||
	    (S_ISDIR(status->st_mode) && owner_copy_exceptions(self->from_directory, self->from,
							       self->to_directory, self->to) < 0))
		return errno == ENOTSUP ? 0 : -1;
	return 0;
}

static int copy_times(const struct copying *self, const struct stat *status)
{
	return utimensat(self->to_directory, self->to,
			 (struct timespec[]){ status->st_atim, status->st_mtim },
			 AT_SYMLINK_NOFOLLOW);
}

static int copy_link_or_fifo(const struct copying *self, const struct stat *status)
{
	char target[PATH_MAX] = "";

	if (S_ISFIFO(status->st_mode)
		    ? mkfifoat(self->to_directory, self->to, 0) < 0 ||
			      fchmodat(self->to_directory, self->to, status->st_mode & ALLPERMS,
				       0) < 0
		    : readlinkat(self->from_directory, self->from, target, sizeof target - 1) < 0 ||
			      symlinkat(target, self->to_directory, self->to) < 0)
		return -1;
	return copy_times(self, status);
}

static int copy_leaf(struct copying *self, const struct stat *status)
{
	const char *earlier = status->st_nlink > 1
				      ? hard_links_earlier_name(&self->links, self->to, status)
				      : NULL;

	if (unlinkat(self->to_directory, self->to, 0) < 0 && errno != ENOENT)
		return -1;
	if (earlier && linkat(self->to_directory, earlier, self->to_directory, self->to, 0) == 0)
		return 0;
	if (S_ISLNK(status->st_mode) || S_ISFIFO(status->st_mode))
		return copy_link_or_fifo(self, status);
	if (!S_ISREG(status->st_mode))
		return 0;

	auto_close int from = openat(self->from_directory, self->from, O_RDONLY | O_CLOEXEC);

	if (from < 0 || file_copy(from, self->to_directory, self->to) < 0 ||
	    copy_owner(self, status) < 0)
		return -1;
	return status->st_mode & (S_ISUID | S_ISGID)
		       ? fchmodat(self->to_directory, self->to, status->st_mode & ALLPERMS, 0)
		       : 0;
}

static int copy_entry(struct copying *self);

static int copy_children(struct copying *self)
{
	auto_closedir DIR *listing = directory_open(self->from_directory, self->from);
	char *from_end = strchr(self->from, 0), *to_end = strchr(self->to, 0);

	for (const struct dirent *entry; listing && (entry = directory_next(listing));
	     *from_end = *to_end = 0) {
		size_t length = strlen(entry->d_name) + 2;

		if (from_end + length > self->from + PATH_MAX ||
		    to_end + length > self->to + PATH_MAX)
			return errno = ENAMETOOLONG, -1;
		stpcpy(stpcpy(from_end, "/"), entry->d_name);
		stpcpy(stpcpy(to_end, "/"), entry->d_name);

		const struct copy_filter *filter = &self->filter;
		const char *path = self->from + strlen("./");

		if (filter->is_wanted && !filter->is_wanted(path, filter->context))
			continue;
		if (copy_entry(self) < 0 ||
		    (filter->finish && filter->finish(path, filter->context) < 0))
			return -1;
	}
	return listing ? 0 : -1;
}

/* After a failure, self->from and self->to name the entry that failed. */
static int copy_entry(struct copying *self)
{
	struct stat status, present;

	if (fstatat(self->from_directory, self->from, &status,
		    self->flags & COPY_TARGETS ? 0 : AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (!S_ISDIR(status.st_mode))
		return copy_leaf(self, &status);
	if (status.st_dev == self->top.st_dev && status.st_ino == self->top.st_ino)
		return 0;

	bool is_there = fstatat(self->to_directory, self->to, &present,
				self->flags & COPY_THROUGH_LINKS ? 0 : AT_SYMLINK_NOFOLLOW) == 0 &&
			S_ISDIR(present.st_mode);

	if (!is_there && ((unlinkat(self->to_directory, self->to, 0) < 0 && errno != ENOENT) ||
			  mkdirat(self->to_directory, self->to, 0700) < 0))
		return -1;
	if ((!self->top.st_ino && fstatat(self->to_directory, self->to, &self->top, 0) < 0) ||
	    copy_children(self) < 0)
		return -1;
	if (is_there)
		return 0;
	if (!(status.st_mode & S_IXUSR))
		list_add(&self->closed, { text_copy(self->to), status.st_mode & ALLPERMS });
	if (copy_owner(self, &status) < 0 ||
	    fchmodat(self->to_directory, self->to, (status.st_mode & ALLPERMS) | S_IXUSR, 0) < 0)
		return -1;
	return copy_times(self, &status);
}

static int copy_all(struct copying *self, struct error *err)
{
	int result = copy_entry(self) < 0
			     ? fail_errno(err, "copy %.400s to %.400s", self->from, self->to)
			     : 0;

	list_each (directory, &self->closed)
		if (result == 0 &&
		    fchmodat(self->to_directory, directory->path, directory->mode, 0) < 0)
			result = fail_errno(err, "set the mode of %.400s", directory->path);
	hard_links_free(&self->links);
	return result;
}

int tree_copy(int from_directory, const char *from, int to_directory, const char *to, int flags,
	      struct error *err)
{
	struct copying self = { .from_directory = from_directory,
				.to_directory = to_directory,
				.flags = flags };

	snprintf(self.from, sizeof self.from, "%s", from);
	snprintf(self.to, sizeof self.to, "%s", to);
	return copy_all(&self, err);
}

int tree_copy_some(int from, int to, int flags, struct copy_filter filter, struct error *err)
{
	return copy_all(&(struct copying){ from, to, flags, ".", ".", .filter = filter }, err);
}
