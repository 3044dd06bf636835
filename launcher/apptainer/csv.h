#pragma once

#include "runtime/base/memory.h"

/* One row of CSV, as Go reads it. */
struct words csv_fields(const char *row);
