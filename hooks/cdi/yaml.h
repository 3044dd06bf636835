/* Converts YAML to JSON. */
#pragma once

#include "runtime/base/json.h"

/*
 * Converts the first document into permanent JSON. A plain scalar becomes a string, unless it is
 * null or the value of timeout, major or minor.
 */
json_t *yaml_to_json(const char *text, struct error *err);
