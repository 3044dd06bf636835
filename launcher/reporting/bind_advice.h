/* Suggests the options with which a job's files would have gone straight to the host. */
#pragma once

#include "runtime/base/memory.h"

/* Returns advice for these files, which the job wrote to its root or its home. */
const char *bind_advice(const struct words *paths, const char *home, int scratch);
