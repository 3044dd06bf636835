#include "images/caching/shared_cache.h"

#include <sys/param.h>
#include <sys/statvfs.h>

#include "images/caching/file_copies.h"
#include "images/index/copies.h"
#include "images/store/eviction.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

#define DRAFT_SUFFIX ".partial"

struct shared_copy {
	const char *name;
	uint64_t size;
	time_t last_used;
};

static const char *draft_name(const struct shared_draft *draft)
{
	return draft->was_published ? draft->name : format("%s" DRAFT_SUFFIX, draft->name);
}

static int older_first(const void *a, const void *b)
{
	time_t left = ((const struct shared_copy *)a)->last_used;
	time_t right = ((const struct shared_copy *)b)->last_used;

	return (left > right) - (left < right);
}

/* A job that has a copy open goes on using it after it is removed. */
static int make_room(const struct shared_draft *draft, double configured, uint64_t bytes,
		     struct error *err)
{
	struct LIST_OF(struct shared_copy) copies = { 0 };
	uint64_t limit = eviction_limit(draft->directory, configured), used = 0, own = 0;
	struct statvfs disk = { 0 };
	struct words names;
	struct stat status;

	directory_names(draft->directory, ".", &names);
	list_each (name, &names) {
		if (!after(*name, copy_name_of_file("")) ||
		    fstatat(draft->directory, *name, &status, 0) < 0)
			continue;

		uint64_t size = (uint64_t)status.st_blocks * S_BLKSIZE;

		*(after(*name, draft->name) ? &own : &used) += size;
		if (!after(*name, draft->name))
			list_add(&copies, { *name, size, MAX(status.st_atime, status.st_mtime) });
	}
	fstatvfs(draft->directory, &disk);

	uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
	uint64_t allowed = MIN(limit, used + own + available - available / 10);

	if (bytes > allowed)
		return fail(err, "it needs %s, and %s has room for %s; %s", human_size(bytes).text,
			    draft->place, human_size(allowed).text,
			    allowed == limit
				    ? "raise cache_limit in berth.json"
				    : "set shared_cache in berth.json to a larger local disk");
	if (copies.count)
		qsort(copies.items, copies.count, sizeof *copies.items, older_first);
	list_each (copy, &copies)
		if (used + bytes > allowed && unlinkat(draft->directory, copy->name, 0) == 0)
			used -= copy->size;
	return 0;
}

int shared_draft_open(const struct image_request *request, const char *identity, uint64_t bytes,
		      struct shared_draft *draft, struct error *err)
{
	*draft = (struct shared_draft){ request->shared_cache, copy_name_of_file(identity), -1, -1,
					.lock.fd = -1 };
	umask(022);
	if (make_directories(AT_FDCWD, draft->place, 0755) < 0 ||
	    (draft->directory = open(draft->place, O_LIST)) < 0)
		return fail_errno(err, "make %s", draft->place);
	if (!shared_cache_is_trusted(draft->directory))
		return fail(
			err,
			"any user can write to %s, or could have made it, so jobs would not "
			"trust a copy there; set shared_cache in berth.json to another directory",
			draft->place);
	draft->lock = import_lock_acquire(draft->directory, "", "a copy for all users",
					  request->stall_seconds);
	draft->was_published = file_exists(draft->directory, draft->name);
	if (make_room(draft, request->cache_limit, bytes, err) < 0)
		return -1;
	draft->fd = openat(draft->directory, draft_name(draft),
			   O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return draft->fd < 0 ? fail_errno(err, "write to %s", draft->place) : 0;
}

struct readers {
	bool is_everyone, is_group;
	gid_t group;
};

/* The directories above a file may keep out users that its own mode lets in. */
static struct readers readers_of(const char *file)
{
	struct readers readers = { .is_everyone = true };
	mode_t needed = S_IROTH;
	struct stat status;

	for (const char *path = path_real(file); path && stat(path, &status) == 0;
	     path = path_parent(path), needed = S_IXOTH) {
		if (!(status.st_mode & needed)) {
			if (!(status.st_mode & needed << 3) ||
			    (readers.is_group && readers.group != status.st_gid))
				break;
			readers = (struct readers){ .is_group = true, .group = status.st_gid };
		}
		if (equal(path, "/"))
			return readers;
	}
	return (struct readers){ 0 };
}

int shared_draft_publish(const struct shared_draft *draft, const char *original, const char **note,
			 struct error *err)
{
	struct readers readers = readers_of(original);
	mode_t mode = readers.is_everyone						     ? 0644
		      : readers.is_group && fchown(draft->fd, (uid_t)-1, readers.group) == 0 ? 0640
											     : 0600;

	if (mode != 0644)
		*note = format("not everyone may read the original, so the copy serves only %s",
			       mode == 0640 ? format("the group with the id %u", readers.group)
					    : "you");
	if (fchmod(draft->fd, mode) < 0 || futimens(draft->fd, NULL) < 0 ||
	    renameat(draft->directory, draft_name(draft), draft->directory, draft->name) < 0)
		return fail_errno(err, "write to %s", draft->place);
	return 0;
}

void shared_draft_discard(const struct shared_draft *draft)
{
	unlinkat(draft->directory, draft_name(draft), 0);
}

void shared_draft_close(struct shared_draft *draft)
{
	import_lock_release(&draft->lock);
	close_fd(&draft->fd);
	close_fd(&draft->directory);
}
