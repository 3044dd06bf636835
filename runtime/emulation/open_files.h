/*
 * overlayfs keeps locks with a lower file's first name, and not with the links that are made to it.
 * So the emulator must not replace that name with a link while the file is open.
 */
#pragma once

#include <stdbool.h>

/* Call this only for a regular file. */
bool file_is_open_elsewhere(int directory, const char *name);
