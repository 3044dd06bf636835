/* Finds the tracked files that have changed since a submission, even on a node without git. */
#pragma once

#include "launcher/code/git.h"
#include "runtime/base/exact_json.h"

/* Returns what change_check_run needs to know about the code as it is now. */
json_t *change_check_prepare(const char *directory, const struct code *code);
struct words change_check_run(const char *directory, const json_t *prepared);
/* Returns the files that were written or removed after a time, by their file server's clock. */
struct words files_changed_since(const char *directory, const struct words *files, double time);
