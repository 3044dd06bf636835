#include "runtime/base/private.h"

#include "runtime/base/file.h"
#include "runtime/base/scope.h"

/* Changes the mode only of an empty directory, because the user may keep other files in it. */
static int make_private(int fd, mode_t mode, const char *path, struct error *err)
{
	struct words names;

	if (directory_names(fd, ".", &names) < 0)
		return fail_errno(err, "list %s", path);
	if (names.count && (mode & (S_IWGRP | S_IWOTH)))
		return fail(err,
			    "others may write to %s (mode %o), so what it holds cannot be trusted",
			    path, mode & ALLPERMS);
	/* This drops setgid too: an overlay cannot use files that inherit an unmapped group. */
	if (!names.count && fchmod(fd, 0700) < 0)
		return fail_errno(err, "make %s private", path);
	return 0;
}

int private_directory_open(const char *path, struct error *err)
{
	auto_close int fd = open(path, O_LIST);
	struct stat status, link;

	if (fd < 0 && errno == ENOENT && make_directories(AT_FDCWD, path, 0700) == 0)
		fd = open(path, O_LIST);
	if (fd < 0 || fstat(fd, &status) < 0 || lstat(path, &link) < 0)
		return fail_errno(err, "open %s", path);
	if (status.st_uid != geteuid() || (link.st_uid != geteuid() && link.st_uid != 0))
		return fail(err, "%s belongs to another user (uid %u)", path,
			    status.st_uid != geteuid() ? status.st_uid : link.st_uid);
	if ((status.st_mode & ALLPERMS) != 0700 && make_private(fd, status.st_mode, path, err) < 0)
		return -1;
	return take_fd(&fd);
}
