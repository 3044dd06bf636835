/* Moves a directory that overlayfs will not rename, because a lower layer has a part of it. */
#pragma once

#include "runtime/emulation/lookup.h"

/* Call this once, before the emulator's threads start. */
void directory_move_start(bool moves_used);
/*
 * The new name appears with all the contents, modes, times and attributes at once, and the old
 * directory is then emptied. The flags are those of renameat2, but for an exchange. Failures are
 * reported in errno, which is EXDEV if there is a mount below the directory, and EBUSY if a process
 * uses it, unless moves_used was given. The thread must be ignoring the modes of files.
 */
int directory_move(pid_t caller, const struct file *from, const struct file *to, unsigned flags);
