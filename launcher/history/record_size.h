/* Keeps a record within its size, because the history counts against the user's quota. */
#pragma once

#include "runtime/base/exact_json.h"

#define RECORD_SIZE_MAX (512 * KIB)

/* Removes the parts that do not fit, and adds their names to the record's list left_out. */
void record_limit_size(json_t *record);
