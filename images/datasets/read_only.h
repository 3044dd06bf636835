/* Makes a tree read-only in place. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "runtime/base/error.h"

/* Returns a mode that everyone can read and nobody can write. */
static inline mode_t read_only_mode(bool searchable_or_executable)
{
	return searchable_or_executable ? 0555 : 0444;
}

/* Fails if the user may not change the mode of directory, or of a file below it, that needs it. */
int dataset_check_owners(int directory, struct error *err);
/* Gives everything below data its read_only_mode(). */
int dataset_make_read_only(int data, struct error *err);
