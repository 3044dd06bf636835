/*
 * A job has only one uid, so root emulation keeps the owner that a file seems to have in an
 * extended attribute. A device node is an empty file whose attribute also holds the device.
 * berth-mount shows an image's owners in the same way, and overlayfs copies the attribute up with
 * the file.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define OWNER_ATTRIBUTE "user.berth.owner"

/* This struct is the attribute's value, byte for byte. */
struct owner {
	uint32_t uid, gid;
	uint32_t device_type; /* S_IFCHR, S_IFBLK, or 0 for any other file */
	uint32_t device;      /* the low 32 bits of a dev_t, as in squashfs */
};

/*
 * Reads the owner of name in directory, without following a link. status is the file's real one.
 * Returns false, with root as the owner, if none is recorded.
 */
bool owner_read(int directory, const char *name, const struct stat *status, struct owner *owner);
