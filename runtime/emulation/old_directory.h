/* The second half of a directory's move: its old name is emptied and removed while the job runs. */
#pragma once

#include "runtime/emulation/lookup.h"

/* Call this once, before the emulator's threads start. */
void old_directory_start(void);
/*
 * The new name must already have links to the files. What the job has changed since then is moved
 * there. Failures are reported in errno, which is EBUSY if a write has stayed at the old name.
 */
int old_directory_remove(const struct file *from, const struct file *to);
/* Waits while any emulator of the job empties a directory, since no mode keeps root out of it. */
void old_directory_await(void);
/* Returns whether the file is what was left of a moved directory, for a process that is in it. */
bool old_directory_is_removed(const struct file *file);
