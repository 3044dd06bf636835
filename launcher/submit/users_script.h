/* The user's script, as in "job.sh" or "bash job.sh": what it tells of the job before that is
 * queued. */
#pragma once

#include "launcher/request/request.h"
#include "launcher/submit/submission.h"

/* Fills in default_name and directives. If those name a directory, the request is changed to it. */
int users_script_read(struct submission *submission, struct request *request, struct error *err);
/* berth brings a command into the job, but not an interpreter's argument; so that is checked here.
 */
int users_script_check_seen(const struct submission *submission, struct error *err);
