/* Translates HEALTHCHECK, which berth records for other runtimes and never runs. */
#pragma once

#include "launcher/recipes/dockerfile_syntax.h"
#include "runtime/base/json.h"

/* Returns the permanent "Healthcheck" member of a config, or NULL. */
json_t *healthcheck_parse(const struct instruction *instruction, struct error *err);
