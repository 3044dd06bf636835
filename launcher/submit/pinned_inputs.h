/* Fixes what a submitted job will run: the versions of its datasets, its script and its code. */
#pragma once

#include "launcher/submit/submission.h"

/* Call this first. For a rerun, it restores the earlier code, so that the checks see that. */
int pinned_inputs_begin(struct submission *self, struct request *request, struct error *err);
/* Call this once the job has been checked, which may have restored execute bits. */
int pinned_inputs_complete(struct submission *self, const struct backend *backend,
			   struct error *err);
/* Removes what was made for a job that is not queued. */
void pinned_inputs_discard(const struct submission *self);
