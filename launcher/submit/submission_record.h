/* Puts a submitted job into the history. A full or dead home does not keep it from the queue. */
#pragma once

#include "launcher/submit/submission.h"

/* Call this before queueing: it stores what the job's tasks need to notice changed code. */
void submission_record_prepare(struct submission *self);
void submission_record_write(const struct submission *self, const struct backend *backend);
