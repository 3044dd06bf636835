/* Parses CSV as Go does, for the flags of Apptainer and of Dockerfiles that take lists. */
#pragma once

#include "runtime/base/memory.h"

/* Splits one row into its fields. */
struct words csv_fields(const char *row);
