/* For "did you mean". */
#pragma once

#include "runtime/base/memory.h"

/* The candidate that a mistyped word most likely meant, or NULL. */
const char *text_nearest(const char *word, const struct words *candidates);
