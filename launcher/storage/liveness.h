/* Finds out which paths answer, without hanging on one whose server is down. */
#pragma once

#include "runtime/base/memory.h"

#define LIVENESS_SECONDS 3

/* Probes all paths at once, which also triggers automounts. Returns the paths that do not
 * answer. */
struct words liveness_find_dead(const struct words *paths);
