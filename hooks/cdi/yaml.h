/* YAML, as the JSON that it stands for. */
#pragma once

#include "runtime/base/json.h"

/* The first document. Lasting. A plain scalar is a string, unless it is null or a timeout. */
json_t *yaml_to_json(const char *text, struct error *err);
