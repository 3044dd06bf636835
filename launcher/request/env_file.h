/* Files of NAME=VALUE lines, as people write them for Docker, dotenv or the shell. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"
#include "runtime/base/memory.h"

/* Gives NAME=VALUE, or NAME for a line that passes the host's value on. Nothing is expanded. */
int env_file_read(const char *path, struct words *assignments, struct error *err);

/* One line that is neither blank nor a comment. Appends to assignments. */
int env_line_parse(const char *line, struct words *assignments, struct error *err);
/* Of the text up to any =. */
bool variable_name_is_valid(const char *assignment);
