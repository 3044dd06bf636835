#include "images/store/atomic_file.h"

#include <sys/file.h>
#include <time.h>

#include "images/index/output.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/sharing.h"
#include "runtime/base/text.h"

void atomic_files_sweep(const char *directory)
{
	struct words names;

	directory_names(AT_FDCWD, directory, &names);
	list_each (name, &names) {
		const char *path =
			after(*name, PARTIAL_FILE_PREFIX) ? path_join(directory, *name) : NULL;
		auto_close int fd = path ? open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC) : -1;

		if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
			unlink(path);
	}
}

int atomic_file_create(const char *directory, struct atomic_file *file, struct error *err)
{
	atomic_files_sweep(directory);
	/*
	 * A sweep may remove the file between open and flock, so retry. Where flock is unsupported,
	 * no sweep removes anything.
	 */
	for (int attempt = 0; attempt < 100; attempt++) {
		struct timespec now;

		clock_gettime(CLOCK_REALTIME, &now);
		file->path = format("%s/" PARTIAL_FILE_PREFIX "%d-%lx", directory, getpid(),
				    (unsigned long)now.tv_nsec);
		file->fd = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (file->fd < 0 && errno != EEXIST)
			break;
		if (file->fd >= 0) {
			flock(file->fd, LOCK_EX);
			if (file_exists(AT_FDCWD, file->path))
				return 0;
		}
		close_fd(&file->fd);
	}
	return fail_errno(err, "create a file in %s", directory);
}

int atomic_file_commit(struct atomic_file *file, const char *path, bool durable, struct error *err)
{
	/* NFS may not report a full quota until the fsync. */
	if ((durable && fsync(file->fd) < 0) || rename(file->path, path) < 0)
		return fail_errno(err, "write %s", path);
	close_fd(&file->fd);
	return 0;
}

void atomic_file_discard(struct atomic_file *file)
{
	if (file->fd < 0)
		return;
	/* Close before unlinking, or NFS keeps the file under another name. */
	close_fd(&file->fd);
	unlink(file->path);
}

int atomic_file_write_record(const char *library, const char *path,
			     const struct image_record *record, struct error *err)
{
	scoped(atomic_file_discard) struct atomic_file file = { .fd = -1 };
	const char *text = json_format(record_to_json(record));

	if ((library ? share_directories(library, path_parent(path))
		     : make_directories(AT_FDCWD, path_parent(path), 0777)) < 0)
		return fail_errno(err, "make %s", path_parent(path));
	if (atomic_file_create(path_parent(path), &file, err) < 0)
		return -1;
	if (write_all(file.fd, text, strlen(text)) < 0)
		return fail_errno(err, "write %s", path);
	if (library)
		share_like(library, file.path);
	return atomic_file_commit(&file, path, library, err);
}

void atomic_file_make_executable(const struct atomic_file *file)
{
	struct stat status;

	if (fstat(file->fd, &status) == 0)
		fchmod(file->fd, (status.st_mode & ACCESSPERMS) | (status.st_mode & 0444) >> 2);
}
