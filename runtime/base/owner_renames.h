/*
 * Lets a list of owners follow the files that are renamed while no job runs. The list notes an id
 * for each file, made from its inode and handle. Ids mean nothing in a copy of the root, which is
 * known by the root's own id. Failures are reported in errno.
 */
#pragma once

#include "runtime/base/owner_list.h"

/* Call this before the list is written. */
int owner_renames_note_ids(struct owner_list *list, int root);
/* Gives the entries their files' present paths. It walks the whole root only if one has gone. */
int owner_renames_follow(struct owner_list *list, int root);
