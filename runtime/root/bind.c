#include "runtime/root/bind.h"

#include <sys/mount.h>

#include "runtime/base/file.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/host/mount_table.h"

int bind_tree(int source, int target)
{
	return mount(path_of_fd(source), path_of_fd(target), NULL, MS_BIND | MS_REC, NULL);
}

/* The flags come from the mount table, because statvfs would hang on a dead file server. */
static int remount_read_only(const struct mounted *mounted)
{
	/*
	 * A user namespace locks the flags that it inherited, so omitting one of them gives EPERM.
	 */
	unsigned long locked = mounted->flags & (MS_NOSUID | MS_NODEV | MS_NOEXEC);

	if (mount(NULL, mounted->point, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | locked, NULL) == 0)
		return 0;
	/* If the mount is covered or the user cannot reach it, the job cannot reach it either. */
	return errno == EINVAL || errno == EACCES || errno == ENOENT ? 0 : -1;
}

static bool is_topmost(const struct mount_table *table, const struct mounted *mounted)
{
	for (const struct mounted *later = mounted + 1; later < table->items + table->count;
	     later++)
		if (equal(later->point, mounted->point))
			return false;
	return true;
}

/* The fallback for Linux before 5.12. Each mount needs a call, because a remount ignores MS_REC. */
static int remount_each_read_only(int fd)
{
	const char *top = path_link(AT_FDCWD, path_of_fd(fd));
	struct mount_table below = { 0 };

	if (!top || mount(NULL, path_of_fd(fd), NULL, MS_PRIVATE | MS_REC, NULL) < 0 ||
	    mount_table_read(top, "*", &below) < 0)
		return -1;
	list_each (mounted, &below)
		if (is_topmost(&below, mounted) && remount_read_only(mounted) < 0)
			return -1;
	return 0;
}

int bind_make_read_only(int fd)
{
	/* The mount becomes private, because a mount that propagates later would be writable. */
	struct mount_attributes attributes = { .set = ATTRIBUTE_READ_ONLY,
					       .propagation = MS_PRIVATE };

	if (syscall(CALL_MOUNT_SETATTR, fd, "", AT_EMPTY_PATH | WITH_MOUNTS_BELOW, &attributes,
		    sizeof attributes) == 0)
		return 0;
	return errno == ENOSYS || errno == EPERM ? remount_each_read_only(fd) : -1;
}
