#include "runtime/mount_table.h"

#include <libmount.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

DEFINE_CLEANUP(release_table, struct libmnt_table, mnt_unref_table)
DEFINE_CLEANUP(release_iterator, struct libmnt_iter, mnt_free_iter)

static const char *copy(const char *text)
{
	return text_copy(text ? text : "");
}

static unsigned long flags_of(struct libmnt_fs *mounted)
{
	unsigned long flags = 0;

	mnt_optstr_get_flags(mnt_fs_get_vfs_options(mounted), &flags,
			     mnt_get_builtin_optmap(MNT_LINUX_MAP));
	return flags;
}

int mount_table_read(const char *top, const char *types, struct mount_table *mounts)
{
	scoped(release_table) struct libmnt_table *table =
		mnt_new_table_from_file("/proc/self/mountinfo");
	scoped(release_iterator) struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
	struct libmnt_fs *mounted;

	if (!table || !iterator)
		return -1;
	while (mnt_table_next_fs(table, iterator, &mounted) == 0) {
		const char *path = mnt_fs_get_target(mounted);

		if (path && path_below(path, top) &&
		    (!types || mnt_fs_match_fstype(mounted, types)))
			list_add(mounts,
				 { copy(path), copy(mnt_fs_get_fstype(mounted)),
				   copy(mnt_fs_get_root(mounted)),
				   copy(mnt_fs_get_fs_options(mounted)), flags_of(mounted) });
	}
	return 0;
}

bool mount_is_autofs(const char *path)
{
	struct statfs status;

	return statfs(path, &status) == 0 && status.f_type == AUTOFS_SUPER_MAGIC;
}
