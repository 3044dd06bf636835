/* Reads an ext3's inode tables, which is much faster than a walk through fuse2fs. */
#pragma once

#include "images/ext3/superblock.h"

/* Returns false only if the tables could be read, and no regular file has a second name. */
bool ext3_may_have_hard_links(const struct ext3 *ext3);
