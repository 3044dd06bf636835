/* Follows a Job that Kueue holds back. Kueue itself accepts any Job, and tells nobody. */
#pragma once

#include "launcher/submit/submission.h"
#include "runtime/base/json.h"

/* For the Job as kubectl has just made it. If it can never start, it is deleted again. */
int admission_watch_start(struct submission *self, const json_t *job, struct error *err);
/* Tells what has changed. Returns as a backend's poll does. */
int admission_watch_poll(struct submission *self, struct error *err);
