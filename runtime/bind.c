#include "runtime/bind.h"

#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/mount_table.h"

int bind_tree(int source, int target)
{
	return mount(path_of_fd(source), path_of_fd(target), NULL, MS_BIND | MS_REC, NULL);
}

static int remount_read_only(const char *path)
{
	struct statvfs status;

	/* A mount that is covered, or that the user cannot reach, the job cannot reach either. */
	if (statvfs(path, &status) < 0)
		return errno == EACCES || errno == ENOENT ? 0 : -1;

	/* A user namespace locks the flags that it inherited: omit one and we get EPERM. */
	unsigned long locked = status.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);

	if (mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | locked, NULL) < 0)
		return errno == EINVAL ? 0 : -1;
	return 0;
}

/* Before Linux 5.12: a remount ignores MS_REC. */
static int remount_each_read_only(int fd)
{
	const char *top = path_link(AT_FDCWD, path_of_fd(fd));
	struct mount_table below = { 0 };

	if (!top || mount(NULL, path_of_fd(fd), NULL, MS_PRIVATE | MS_REC, NULL) < 0 ||
	    mount_table_read(top, NULL, &below) < 0)
		return -1;
	list_each (mounted, &below)
		if (remount_read_only(mounted->point) < 0)
			return -1;
	return 0;
}

int bind_make_read_only(int fd)
{
	/* Private, because a mount that arrives later under a read-only slave is writable. */
	struct mount_attr attributes = { .attr_set = MOUNT_ATTR_RDONLY, .propagation = MS_PRIVATE };

	if (syscall(SYS_mount_setattr, fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
		    sizeof attributes) == 0)
		return 0;
	return errno == ENOSYS || errno == EPERM ? remount_each_read_only(fd) : -1;
}
