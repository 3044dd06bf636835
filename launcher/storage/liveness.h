/* Finds out which paths answer, without hanging on one whose server is down. */
#pragma once

#include "runtime/base/memory.h"

#define LIVENESS_SECONDS 3

/* Looks into all at once, which also mounts those of an automounter. Returns the silent ones. */
struct words liveness_find_dead(const struct words *paths);
