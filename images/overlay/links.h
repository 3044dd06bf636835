/*
 * Keeps an overlay's hard links whole for a job that writes to it. overlayfs copies up only the
 * name that is written to, unless it has index=on, which takes real root. So files with several
 * names start out in the upper directory, where they are ordinary hard links.
 */
#pragma once

#include "images/ext3/superblock.h"

/* layer is the open upper directory of the mounted ext3. */
int links_copy_up(const struct ext3 *ext3, int layer, const char *workspace, struct error *err);
