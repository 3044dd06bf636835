/*
 * Notes the entries that berth puts into a workspace's upper directory before the job starts. One
 * that the job then leaves alone is no change.
 */
#pragma once

#include "runtime/base/file.h"

/* Notes all that is in the directory, which is to become the upper one. Failure is in errno. */
int unchanged_note(int workspace, int directory);
/* Without a note, the list is empty. Failure is in errno. */
int unchanged_read(const char *workspace, struct words *noted);
/* path has no first slash. A directory counts as unchanged whatever has become of its entries. */
bool unchanged_includes(const struct words *noted, const char *path, int directory,
			const char *name, const struct stat *status);
