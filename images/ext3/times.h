/*
 * Before release 1.47.3, fuse2fs stores the fraction of a second in a file's times but does not
 * show it. make would then miss a change that was made in the same second as its target.
 */
#pragma once

#include <sys/stat.h>

#include "images/ext3/superblock.h"

/* Adds the fractions to a status from fuse2fs, if the inode has any. Failure is in errno. */
int ext3_complete_times(const struct ext3 *ext3, struct stat *status);
