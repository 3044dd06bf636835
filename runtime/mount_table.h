/* What is mounted where, as this process sees it. */
#pragma once

#include <stdbool.h>

#include "runtime/base/memory.h"

/* Adds the mount points at or below top, of one type or (NULL) of any. Failure is in errno. */
int mount_table_below(const char *top, const char *type, struct words *points);

/* Whether the topmost mount at path is an automounter's. */
bool mount_is_autofs(const char *path);
