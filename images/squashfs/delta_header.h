/*
 * A delta is a squashfs that holds only what a build step has changed. Its directories refer to the
 * unchanged inodes of the files below it, so reading it needs no merging. The files of one image
 * are its parts, and the lowest is an ordinary squashfs. berth-images(7) has the format.
 */
#pragma once

#include <stdint.h>

/* This takes the place of SQUASHFS_FORMAT in the marker, so that an older berth refuses a delta. */
enum { DELTA_FORMAT = 3 };
enum { PARTS_MAX = 400, PART_NAME_LENGTH = 64 };

/* This struct follows the marker, byte for byte. */
struct __attribute__((packed)) delta_header {
	char lower[PART_NAME_LENGTH]; /* the name of the next part down, in hexadecimal */
	uint64_t lower_offset;	      /* where the squashfs starts in that file */
	uint64_t lower_fingerprint;   /* from backing_file_fingerprint() */
};

/* A delta's inodes are numbered and addressed as if they followed those of the parts below it. */
struct delta_base {
	struct delta_header header;
	uint64_t first_reference;
	uint32_t inode_count;
};
