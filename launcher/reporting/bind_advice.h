#pragma once

#include "runtime/base/memory.h"

/* How a job could have written these files of its root and home to the host in the first place. */
const char *bind_advice(const struct words *paths, const char *home, int scratch);
