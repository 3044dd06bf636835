/* The labels of a definition file. */
#pragma once

#include "runtime/base/json.h"

/* Lines of NAME VALUE that %post writes to this file become labels. */
#define RECIPE_LABELS "/tmp/.berth-labels"

void recipe_add_labels(json_t *labels, const char *lines);
