/* Copies a shadow's changed pages to the user's file, in an order that keeps the file whole. */
#pragma once

#include "images/overlay/shadow.h"

/* Call this before the shadow is changed. Returns what dumpe2fs prints, or NULL on failure. */
const char *shadow_list_free_blocks(const struct shadow *shadow, struct error *err);

/*
 * The pages that the old file system does not use go first, and they are most of the data. Until
 * they are on the disk, a failure or SIGKILL changes nothing. Only then is the file marked dirty,
 * and the rest written. *is_damaged is set if a failure has left the file dirty.
 */
int shadow_commit(const struct shadow *shadow, const char *free_blocks, bool *is_damaged,
		  struct error *err);
/* Fails if another program has written to the file since original was read. */
int overlay_check_unchanged(const struct ext3 *original, struct error *err);
