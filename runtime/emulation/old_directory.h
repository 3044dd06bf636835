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
/*
 * Returns whether the file that a process opens is what was left of a moved directory. A glob hides
 * the error, so the second function tells afterwards whether that has happened.
 */
bool old_directory_refuse(const struct file *file);
bool old_directory_was_listed(void);
