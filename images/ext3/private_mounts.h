/* A user namespace and a mount namespace in which a helper process can mount through FUSE. */
#pragma once

#include <sys/types.h>

/* The helpers need nothing in this directory, and every host has it. */
#define PRIVATE_MOUNT_POINT "/sys"

/* The user and group that the caller is in a new user namespace. */
struct inner_ids {
	uid_t uid;
	gid_t gid;
};

/*
 * Moves the caller to new namespaces, with the right to mount there even after an exec. The mount
 * point is then an empty directory. This allocates no memory. Failure is in errno.
 */
int private_mounts_enter(struct inner_ids ids);
