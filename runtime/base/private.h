/* Directories of the user's alone, in places where anyone may write, such as /var/tmp. */
#pragma once

#include "runtime/base/error.h"

/* Opens path, making it if need be. It is checked on the descriptor to be the user's own. */
int private_directory_open(const char *path, struct error *err);
