/* Works out where a queued job's output will be. */
#pragma once

#include "launcher/submit/submission.h"

/* Sets output and errors, and tells the user. The job must have its id. */
void output_files_announce(struct submission *self, const struct backend *backend);
