#include "images/store/atomic_file.h"

#include <sys/file.h>
#include <time.h>

#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/sharing.h"
#include "runtime/base/text.h"

#define PREFIX ".berth-partial-"

void drafts_sweep(const char *directory)
{
	struct words names;

	directory_names(AT_FDCWD, directory, &names);
	list_each (name, &names) {
		const char *path = after(*name, PREFIX) ? path_join(directory, *name) : NULL;
		auto_close int fd = path ? open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC) : -1;

		if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
			unlink(path);
	}
}

int draft_start(const char *directory, struct draft *draft, struct error *err)
{
	drafts_sweep(directory);
	/*
	 * A sweep may remove the file between open and flock, so retry. Where flock is unsupported,
	 * no sweep removes anything.
	 */
	for (int attempt = 0; attempt < 100; attempt++) {
		struct timespec now;

		clock_gettime(CLOCK_REALTIME, &now);
		draft->path = format("%s/" PREFIX "%d-%lx", directory, getpid(),
				     (unsigned long)now.tv_nsec);
		draft->fd = open(draft->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (draft->fd < 0 && errno != EEXIST)
			break;
		if (draft->fd >= 0) {
			flock(draft->fd, LOCK_EX);
			if (file_exists(AT_FDCWD, draft->path))
				return 0;
		}
		close_fd(&draft->fd);
	}
	return fail_errno(err, "create a file in %s", directory);
}

int draft_publish(struct draft *draft, const char *path, bool durable, struct error *err)
{
	/* NFS may not report a full quota until the fsync. */
	if ((durable && fsync(draft->fd) < 0) || rename(draft->path, path) < 0)
		return fail_errno(err, "write %s", path);
	close_fd(&draft->fd);
	return 0;
}

void draft_discard(struct draft *draft)
{
	if (draft->fd < 0)
		return;
	/* Close before unlinking, or NFS keeps the file under another name. */
	close_fd(&draft->fd);
	unlink(draft->path);
}

int draft_record(const char *library, const char *path, const struct image_record *record,
		 struct error *err)
{
	scoped(draft_discard) struct draft draft = { .fd = -1 };
	const char *text = json_format(record_to_json(record));

	if ((library ? share_directories(library, path_parent(path))
		     : make_directories(AT_FDCWD, path_parent(path), 0777)) < 0)
		return fail_errno(err, "make %s", path_parent(path));
	if (draft_start(path_parent(path), &draft, err) < 0)
		return -1;
	if (write_all(draft.fd, text, strlen(text)) < 0)
		return fail_errno(err, "write %s", path);
	if (library)
		share_like(library, draft.path);
	return draft_publish(&draft, path, library, err);
}

void draft_make_executable(const struct draft *draft)
{
	struct stat status;

	if (fstat(draft->fd, &status) == 0)
		fchmod(draft->fd, (status.st_mode & ACCESSPERMS) | (status.st_mode & 0444) >> 2);
}
