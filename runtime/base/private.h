/* Directories that only the user may use, in world-writable places such as /var/tmp. */
#pragma once

#include "runtime/base/error.h"

/* Opens path, creates it if necessary, and checks on the descriptor that the user owns it. */
int private_directory_open(const char *path, struct error *err);
