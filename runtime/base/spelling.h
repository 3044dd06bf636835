/* Finds suggestions for "did you mean" messages. */
#pragma once

#include "runtime/base/memory.h"

/* Returns the candidate that a mistyped word most likely meant, or NULL. */
const char *text_nearest(const char *word, const struct words *candidates);
