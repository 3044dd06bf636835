/* The Kubernetes Job for a submission. */
#pragma once

#include "launcher/submit/submission.h"
#include "runtime/base/json.h"

/* Lasting; NULL on failure. */
json_t *manifest_describe(struct submission *submission, struct error *err);
