/*
 * A job has only one uid, so root emulation keeps the owner that a file seems to have in an
 * extended attribute. A device node is an empty file whose attribute also holds the device.
 * berth-mount shows an image's owners in the same way, and overlayfs copies the attribute up with
 * the file.
 *
 * Links, FIFOs and sockets cannot have such an attribute. They belong to their directory's owner,
 * unless a second attribute of that directory lists them as exceptions. On a file system without
 * user attributes, both go to the table of owner_table.h, if one is open.
 *
 * Each function takes a name in a directory, and follows no link. The name "" means the descriptor
 * itself. Failures are reported in errno.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "runtime/base/attributes.h"

/* This struct is the attribute's value, byte for byte. */
struct owner {
	uint32_t uid, gid;
	uint32_t device_type; /* S_IFCHR, S_IFBLK, or 0 for any other file */
	uint32_t device;      /* the low 32 bits of a dev_t, as in squashfs */
};

static inline bool owner_is_in_own_attribute(mode_t mode)
{
	return S_ISREG(mode) || S_ISDIR(mode);
}

/* status is the file's real one. Returns false, with root as the owner, if none is recorded. */
bool owner_read(int directory, const char *name, const struct stat *status, struct owner *owner);
/* mode is the file's real one. If a directory has too many exceptions, the oldest is dropped. */
int owner_write(int directory, const char *name, mode_t mode, const struct owner *owner);
/* Gives the links in a directory's copy the owners that they have in the original. */
int owner_copy_exceptions(int from_directory, const char *from, int to_directory, const char *to);
/* Returns false if the directory's file system has no user attributes. */
bool owner_can_be_recorded(int directory);
/* Returns whether attributes or the open table can hold the owners of files at this path. */
bool owners_are_kept_at(const char *path);
