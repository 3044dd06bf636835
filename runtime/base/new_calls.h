/*
 * System calls that old headers lack, so that berth can be built on the hosts that it runs on.
 * Their numbers are the same on x86-64 and AArch64. Any of them may fail with ENOSYS, or in a pod
 * with EPERM.
 */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	CALL_PIDFD_SEND_SIGNAL = 424,
	CALL_PIDFD_OPEN = 434,
	CALL_OPENAT2 = 437,
	CALL_PIDFD_GETFD = 438,
	CALL_MOUNT_SETATTR = 442
};

/* RENAME_NOREPLACE, for renameat2, which glibc has only from version 2.28 on */
enum { RENAME_ONLY_IF_NEW = 1 };

/* FUSE_SUPER_MAGIC, which is the type that statfs gives */
enum { FILE_SYSTEM_FUSE = 0x65735546 };

/* SECCOMP_FILTER_FLAG_SPEC_ALLOW, _NEW_LISTENER and _WAIT_KILLABLE_RECV */
enum { FILTER_FLAG_SPEC_ALLOW = 4, FILTER_FLAG_NEW_LISTENER = 8, FILTER_FLAG_WAIT_KILLABLE = 32 };

/* struct open_how, and RESOLVE_IN_ROOT */
struct how_to_open {
	uint64_t flags, mode, resolve;
};

/* RESOLVE_NO_XDEV, RESOLVE_IN_ROOT and RESOLVE_CACHED */
enum { OPEN_ON_ONE_MOUNT = 0x01, OPEN_IN_ROOT = 0x10, OPEN_FROM_CACHE = 0x20 };
/* RESOLVE_NO_SYMLINKS and RESOLVE_BENEATH */
enum { OPEN_WITHOUT_LINKS = 0x04, OPEN_BENEATH = 0x08 };

/* struct mount_attr, MOUNT_ATTR_RDONLY and AT_RECURSIVE */
struct mount_attributes {
	uint64_t set, clear, propagation, user_namespace;
};

enum { ATTRIBUTE_READ_ONLY = 1, WITH_MOUNTS_BELOW = 0x8000 };

/* struct statx, which glibc declares only from version 2.28 on */
struct file_time {
	int64_t seconds;
	uint32_t nanoseconds, unused;
};

struct cached_status {
	uint32_t mask, block_size;
	uint64_t attributes;
	uint32_t links, uid, gid;
	uint16_t mode, unused;
	uint64_t inode, size, blocks, attributes_mask;
	struct file_time read, born, changed, written;
	uint32_t device_major, device_minor, system_major, system_minor;
	uint64_t mount, rest[13];
};

/* AT_STATX_FORCE_SYNC and AT_STATX_DONT_SYNC */
enum { STATUS_FORCE_SYNC = 0x2000, STATUS_DONT_SYNC = 0x4000 };
/* STATX_BTIME, STATX_MNT_ID, and STATX_BTIME | STATX_BASIC_STATS */
enum { STATUS_HAS_BIRTH = 0x800, STATUS_HAS_MOUNT = 0x1000, STATUS_WANTED = 0xfff };

/* Returns the file's status from this node's cache, so a dead file server cannot block the call. */
static inline int stat_cached(int directory, const char *path, int flags,
			      struct cached_status *status)
{
	_Static_assert(sizeof *status == 256, "the size of struct statx");
	return (int)syscall(SYS_statx, directory, path, flags | STATUS_DONT_SYNC, STATUS_WANTED,
			    status);
}
