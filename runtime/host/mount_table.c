#include "runtime/host/mount_table.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/host/libmount_loader.h"

#define MOUNTINFO "/proc/self/mountinfo"

/* In mountinfo the type follows " - ". If no such text occurs, libmount need not be loaded. */
static bool may_list_type(const char *text, const char *types)
{
	struct words patterns = text_split(types, ' ');

	list_each (pattern, &patterns)
		if (strstr(text, format(" - %s", text_before(*pattern, "*?["))))
			return true;
	return false;
}

static const char *copy_or_empty(const char *text)
{
	return text ? text_copy(text) : "";
}

static void add_if_wanted(const struct libmount *mnt, struct libmnt_fs *entry, const char *top,
			  const char *types, struct mount_table *mounts)
{
	const char *point = mnt->fs_get_target(entry), *type = mnt->fs_get_fstype(entry);
	unsigned long flags = 0;

	if (!point || !type || !text_matches(type, types) || !path_below(point, top))
		return;
	mnt->optstr_get_flags(copy_or_empty(mnt->fs_get_vfs_options(entry)), &flags,
			      mnt->get_builtin_optmap(MNT_LINUX_MAP));
	list_add(mounts,
		 { text_copy(point), text_copy(type), copy_or_empty(mnt->fs_get_source(entry)),
		   copy_or_empty(mnt->fs_get_root(entry)),
		   copy_or_empty(mnt->fs_get_fs_options(entry)), flags });
}

/*
 * libmount decodes the kernel's octal escapes and skips malformed lines. This uses only its parser
 * and its iterator, because its search functions canonicalise paths, which hangs on a dead server.
 */
static int parse_stream(const struct libmount *mnt, FILE *stream, const char *top,
			const char *types, struct mount_table *mounts)
{
	struct libmnt_table *table = mnt->new_table();
	struct libmnt_iter *iterator = mnt->new_iter(MNT_ITER_FORWARD);
	struct libmnt_fs *entry;
	int result =
		table && iterator ? mnt->table_parse_stream(table, stream, MOUNTINFO) : -ENOMEM;

	while (result == 0 && mnt->table_next_fs(table, iterator, &entry) == 0)
		add_if_wanted(mnt, entry, top, types, mounts);
	mnt->free_iter(iterator);
	mnt->unref_table(table);
	return result < 0 ? (errno = -result, -1) : 0;
}

int mount_table_parse(const char *text, const char *top, const char *types,
		      struct mount_table *mounts)
{
	if (!may_list_type(text, types))
		return 0;

	/* The libmount of util-linux 2.31 skips a mount whose source is the empty string. */
	const char *table = text_replace(text, "  ", " none ");
	const struct libmount *mnt = libmount_load();
	auto_fclose FILE *stream = fmemopen((char *)table, strlen(table), "r");

	return stream ? parse_stream(mnt, stream, top, types, mounts) : -1;
}

int mount_table_read(const char *top, const char *types, struct mount_table *mounts)
{
	struct bytes text;

	if (file_read(AT_FDCWD, MOUNTINFO, GIB, &text) < 0)
		return -1;
	return mount_table_parse(text.data, top, types, mounts);
}

bool mount_has_option(const struct mounted *mount, const char *name)
{
	return libmount_load()->optstr_get_option((char *)mount->options, name, NULL, NULL) == 0;
}

bool mount_is_autofs(const char *path)
{
	struct statfs status;

	return statfs(path, &status) == 0 && status.f_type == AUTOFS_SUPER_MAGIC;
}
