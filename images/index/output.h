/* Checks the output file of berth pull -o, berth build and --save. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

/* A file has such a name while berth writes it. */
#define PARTIAL_FILE_PREFIX ".berth-partial-"

bool file_is_sif(const char *path);

/*
 * Fails if path exists and is neither a SIF nor empty, which happens when a user swaps the
 * arguments. With force, any regular file may be replaced.
 */
int output_check_replaceable(const char *path, bool force, struct error *err);
/* Fails if path exists and is not an empty directory. With force, it may also be a sandbox. */
int output_check_sandbox(const char *path, bool force, struct error *err);
