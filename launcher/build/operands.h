/* Checks the two operands of a build, FILE and RECIPE. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

/* An image is a directory, a name with a scheme, or a file that is not text. */
bool build_source_is_image(const char *word);
int build_check_distinct(const char *output, const char *recipe, struct error *err);
/* Fails if output cannot be written, or must not be replaced. */
int build_check_operands(const char *output, const char *recipe, bool force, struct error *err);
