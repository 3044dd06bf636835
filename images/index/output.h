/* The file that berth pull -o, berth build and --save write. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

/* Fails if something is at path that is neither a SIF nor empty, as after swapped arguments.
 * With force, any regular file may go. */
int output_check_replaceable(const char *path, bool force, struct error *err);
