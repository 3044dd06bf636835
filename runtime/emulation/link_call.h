/*
 * overlayfs goes on giving a lower file its old inode number after link has copied it up, while the
 * new name has the copy's. cp then takes the two for different files, and empties the one file.
 *
 * The emulator therefore makes the old name anew. It cannot if the file is open (open_files.h), and
 * then refuses the link with EXDEV, for which most programs copy the file. dpkg does not, so under
 * --root the link is allowed, and truncation.h guards the file.
 */
#pragma once

#include "runtime/emulation/notification.h"

long emulate_linkat(const struct call *call);
