/* Interactive jobs under Kubernetes. kubectl attaches to a shell, and follows Jupyter's log. */
#pragma once

#include "launcher/planning/jupyter.h"
#include "launcher/submit/submission.h"

/* A pod's log can be read by others, so berth submit makes the token, and it goes in a Secret. */
int interactive_pod_prepare_jupyter(struct submission *self, struct jupyter *jupyter,
				    struct request *request, struct error *err);
/* Creates the Job, and deletes it when the user leaves, even if this process is killed. */
int interactive_pod_run(struct submission *self, struct error *err);
