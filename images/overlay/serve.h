/*
 * Serves the layer of an overlay file, read-only, in the form that the kernel's overlayfs needs.
 * fuse2fs alone would show fuse-overlayfs's markers as files, and the image's files that they hide.
 */
#pragma once

#include "images/ext3/private_mounts.h"
#include "images/ext3/superblock.h"
#include "runtime/base/error.h"

/*
 * Serves the directory upper, or an empty one if that is -1, until the mount ends. Every file gets
 * these ids. The first failure to read is also written to the descriptor report, as text.
 */
int overlay_serve(const struct ext3 *ext3, int upper, struct inner_ids ids, int fuse, int report,
		  struct error *err);
