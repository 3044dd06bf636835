/* Stores the changes of a workspace in an overlay file: all of them, or none. */
#pragma once

#include "images/ext3/private_mounts.h"
#include "runtime/base/error.h"

/*
 * fd is the file, open for writing and locked, and path is its name. New files get the ids. The
 * workspace is removed once the changes are on the disk.
 */
int overlay_write_back(int fd, const char *path, const char *workspace, struct inner_ids ids,
		       struct error *err);
