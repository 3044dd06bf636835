/*
 * Loads libmount on first use. With libblkid, libselinux and libpcre2 it takes a sixth of a start,
 * and most commands never need it.
 */
#pragma once

#include <libmount.h>

#define LIBMOUNT_FUNCTIONS(X)                                                                      \
	X(new_table)                                                                               \
	X(unref_table)                                                                             \
	X(table_parse_stream)                                                                      \
	X(table_next_fs)                                                                           \
	X(new_iter)                                                                                \
	X(free_iter)                                                                               \
	X(fs_get_target)                                                                           \
	X(fs_get_fstype)                                                                           \
	X(fs_get_source)                                                                           \
	X(fs_get_root)                                                                             \
	X(fs_get_fs_options)                                                                       \
	X(fs_get_vfs_options)                                                                      \
	X(get_builtin_optmap)                                                                      \
	X(optstr_get_flags)                                                                        \
	X(optstr_get_option)

/* Each member is libmount's function of that name, without the prefix mnt_. */
struct libmount {
#define DECLARE(name) __typeof__(mnt_##name) *(name);
	LIBMOUNT_FUNCTIONS(DECLARE)
#undef DECLARE
};

/*
 * If the library is missing, berth ends with an error, as it does without a linked library. A job
 * that ran on would not know its cgroup's limits.
 */
const struct libmount *libmount_load(void);
