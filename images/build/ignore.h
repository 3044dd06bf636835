/* The rules of a .dockerignore file. Paths are relative to the context, and are normalised. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* A zeroed value excludes nothing. */
struct ignore_rules LIST_OF(struct ignore_rule);

/* An error starts with the line, as in "line 3: ...". The rules are permanent. */
int ignore_parse(const char *text, struct ignore_rules *rules, struct error *err);
/* The last rule that matches the path or one of its parents decides. "" is never excluded. */
bool ignore_excludes(const struct ignore_rules *rules, const char *relative_path);
/* Returns false if no "!" rule can match below the directory, which then need not be read. */
bool ignore_may_include_below(const struct ignore_rules *rules, const char *excluded_directory);
