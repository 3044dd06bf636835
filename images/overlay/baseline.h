/*
 * A workspace's baseline says which overlay its changes were made to, and what that overlay held at
 * the changed paths. A later merge compares the overlay with it, so that it undoes no newer work.
 */
#pragma once

#include "images/ext3/superblock.h"

/* Records the overlay's identity and state. This is quick, and comes before the first attempt. */
int baseline_begin(const struct ext3 *ext3, const char *path, const char *workspace,
		   struct error *err);
/* Adds what the overlay holds at the changed paths. This reads those files. */
int baseline_complete(const struct ext3 *ext3, const char *path, const char *workspace,
		      struct error *err);
/* Fails if this is another overlay, or if it has changed since at a path of the changes. */
int baseline_check(const struct ext3 *ext3, const char *path, const char *workspace,
		   struct error *err);
