/* Moves a directory that overlayfs will not rename, because a lower layer has a part of it. */
#pragma once

#include "runtime/emulation/lookup.h"

/*
 * The new name appears with all the contents, modes, times and attributes at once, and the old
 * directory is then emptied. The flags are those of renameat2, but for an exchange. Failures are
 * reported in errno, which is EXDEV if there is a mount below the directory. The thread must be
 * ignoring the modes of files.
 */
int directory_move(pid_t caller, const struct file *from, const struct file *to, unsigned flags);
