/* Files of NAME=VALUE lines, as people write them for Docker, dotenv or the shell. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* Returns NAME=VALUE, or NAME for a line that passes on the host's value. Nothing is expanded. */
int env_file_read(const char *path, struct words *assignments, struct error *err);

/* Parses a line that is neither blank nor a comment, and appends it to assignments. */
int env_line_parse(const char *line, struct words *assignments, struct error *err);
/* Checks the text before the first =, or all of it if there is none. */
bool variable_name_is_valid(const char *assignment);
