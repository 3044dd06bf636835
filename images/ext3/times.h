/*
 * Keeps the fraction of a second in a file's times, without which make would miss a change that was
 * made in the same second as its target. Before release 1.47.3, fuse2fs stores the fraction but
 * does not show it. An inode of 128 bytes has no room for it, so there it goes to an extended
 * attribute.
 *
 * The directory is one that fuse2fs serves. No link is followed, and failures are in errno.
 */
#pragma once

#include <sys/stat.h>

#include "images/ext3/superblock.h"

/* If so, the time of each file takes a block. */
bool ext3_has_small_inodes(const struct ext3 *ext3);
/* Sets the times of the last write and the last read. */
int ext3_set_time(const struct ext3 *ext3, int directory, const char *name, mode_t type,
		  struct timespec time);
/* This is fstatat, with the fractions. */
int ext3_stat(const struct ext3 *ext3, int directory, const char *name, struct stat *status);
/* Adds the fractions that the inode itself has. */
int ext3_read_fractions(const struct ext3 *ext3, struct stat *status);
