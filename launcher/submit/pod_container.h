/* What a Job's one container runs: berth, or with --direct the user's command itself. */
#pragma once

#include "launcher/submit/submission.h"
#include "runtime/base/json.h"

/* Sets image, command, args, env and workingDir. */
int pod_container_describe(struct submission *submission, json_t *container, struct error *err);
