/* The Kubernetes Job for a submission. */
#pragma once

#include "launcher/submit/submission.h"
#include "runtime/base/json.h"

/* The result is never freed. Returns NULL on failure. */
json_t *manifest_describe(struct submission *submission, struct error *err);
