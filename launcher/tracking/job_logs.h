/* Prints the output of a job in the history, and follows it. */
#pragma once

#include "launcher/tracking/job_choice.h"

/* Returns the path or pattern of the output's file, or NULL if it went to none. */
const char *job_log_place(const struct chosen_job *chosen, const json_t *request);
int job_logs_print(struct chosen_job *chosen, bool follow, struct error *err);
