/*
 * Renames a directory of the image, which overlayfs refuses with EXDEV, and moves the record of a
 * link's owner along with the link. notification.h says what the function returns.
 */
#pragma once

#include "runtime/emulation/notification.h"

long emulate_renameat2(const struct call *call);
