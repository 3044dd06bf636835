/* Chooses the file system for a job's scratch. */
#pragma once

#include "launcher/request/context.h"

/* Returns the directory in which the user's jobs make their scratch. Returns NULL on failure. */
const char *scratch_directory_choose(const struct context *context, struct error *err);
