/*
 * overlayfs keeps locks with a lower file's first name, and not with the links that are made to it.
 * So the emulator must not replace that name with a link while the file is open.
 */
#pragma once

#include "runtime/emulation/lookup.h"

/* Call these only for a regular file. The first is quick, but also counts a running program. */
bool file_is_open_elsewhere(int directory, const char *name);
bool file_has_descriptor(const struct file *file);
