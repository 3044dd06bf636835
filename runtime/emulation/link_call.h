/*
 * overlayfs goes on giving a lower file its old inode number after link has copied it up, while the
 * new name has the copy's. cp then takes the two for different files, and empties the one file.
 */
#pragma once

#include "runtime/emulation/notification.h"

long emulate_linkat(const struct call *call);
