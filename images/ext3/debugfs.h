/* Reads an ext3's structures with debugfs, for what fuse2fs does not tell or tells slowly. */
#pragma once

#include "images/ext3/superblock.h"
#include "runtime/base/text.h"

/* Runs the commands, which can only read. Returns their output, or NULL. */
char *debugfs_ask(const struct ext3 *ext3, const struct words *lines, struct error *err);
