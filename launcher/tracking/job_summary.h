/* Says in a few words, or in JSON, how a job stands. Its status must have been applied. */
#pragma once

#include "launcher/history/past_job.h"

/* For an array this counts the tasks, as in "2 running, 7 completed, 1 failed". */
const char *job_summary_state(const struct past_job *job);
const char *task_summary_state(enum job_phase phase, unsigned status);
/* Why the job waits, or why its state is in doubt; or NULL. */
const char *job_summary_remark(const struct past_job *job);
/* The time of its longest task, over all attempts. */
uint64_t job_summary_seconds(const struct past_job *job);
bool job_has_failure(const struct past_job *job);
json_t *job_summary_to_json(const struct past_job *job);
