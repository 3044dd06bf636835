/* Draws a record's use of memory, CPUs and GPUs over time, on standard output. */
#pragma once

#include "runtime/base/json.h"

void usage_chart_print(const json_t *record);
