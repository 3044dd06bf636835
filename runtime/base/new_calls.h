/*
 * System calls that old headers lack, so that berth can be built on the hosts that it runs on.
 * Their numbers are the same on x86-64 and AArch64. Any of them may fail with ENOSYS, or in a pod
 * with EPERM.
 */
#pragma once

#include <stdint.h>

enum { CALL_PIDFD_SEND_SIGNAL = 424, CALL_OPENAT2 = 437, CALL_MOUNT_SETATTR = 442 };

/* struct open_how, and RESOLVE_IN_ROOT */
struct how_to_open {
	uint64_t flags, mode, resolve;
};

enum { OPEN_IN_ROOT = 0x10 };

/* struct mount_attr, MOUNT_ATTR_RDONLY and AT_RECURSIVE */
struct mount_attributes {
	uint64_t set, clear, propagation, user_namespace;
};

enum { ATTRIBUTE_READ_ONLY = 1, WITH_MOUNTS_BELOW = 0x8000 };
