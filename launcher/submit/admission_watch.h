/* Follows a Job that Kueue holds back. Kueue accepts any Job, and does not tell the user why. */
#pragma once

#include "launcher/submit/submission.h"
#include "runtime/base/json.h"

/* job is the Job that kubectl has just created. If it can never start, it is deleted again. */
int admission_watch_start(struct submission *self, const json_t *job, struct error *err);
/* Prints what has changed. The result means the same as that of a backend's poll. */
int admission_watch_poll(struct submission *self, struct error *err);
