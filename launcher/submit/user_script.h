/* Reads and checks the user's script, as in "job.sh" or "bash job.sh", before it is queued. */
#pragma once

#include "launcher/request/request.h"
#include "launcher/submit/submission.h"

/* Fills in the names, the indices and the directives. A directory that they name becomes the
 * request's workdir. */
int user_script_read(struct submission *submission, struct request *request, struct error *err);
/* Fails if the job would not see the script. berth mounts a script that is the command, but not one
 * that is an interpreter's argument. */
int user_script_check_visible(const struct submission *submission, struct error *err);
